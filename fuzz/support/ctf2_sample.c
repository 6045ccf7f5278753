#include "ctf2_sample.h"

// With single quotes for double ones, and # for the separator.
static const char metadata[] =
    "#{'type':'preamble','version':2,'uuid':[1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16]}"
    "#{'type':'field-class-alias','name':'v','field-class':{'type':'variable-length-unsigned-integer'}}"
    "#{'type':'trace-class','uid':'u','environment':{'hostname':'\\u00e9','n':-1}}"
    "#{'type':'clock-class','id':'c','frequency':1000,'origin':'unix-epoch'}"
    "#{'type':'data-stream-class','default-clock-class-id':'c','event-record-header-field-class':"
    "{'type':'structure','member-classes':[{'name':'t','field-class':"
    "{'type':'variable-length-unsigned-integer','roles':['default-clock-timestamp']}}]}}"
    "#{'type':'event-record-class','name':'e','attributes':{'sextant':{'state':['a','b']},"
    "'lttng.org,2009':{'log-level':'info','emf-uri':'x'}},"
    "'payload-field-class':{'type':'structure','member-classes':["
    "{'name':'n','field-class':'v'},"
    "{'name':'s','field-class':{'type':'variable-length-signed-integer','mappings':{'low':[[-9,0]]}}},"
    "{'name':'b','field-class':{'type':'fixed-length-boolean','length':3,'byte-order':'big-endian'}},"
    "{'name':'m','field-class':{'type':'fixed-length-bit-map','length':5,'byte-order':'big-endian',"
    "'bit-order':'first-to-last','flags':{'f':[[0,1]]}}},"
    "{'name':'o','field-class':{'type':'optional','selector-field-location':{'path':['b']},"
    "'field-class':'v'}},"
    "{'name':'d','field-class':{'type':'dynamic-length-blob','length-field-location':{'path':['n']}}},"
    "{'name':'u','field-class':{'type':'null-terminated-string','encoding':'utf-16le'}},"
    "{'name':'w','field-class':{'type':'static-length-string','length':4,'encoding':'utf-32be'}},"
    "{'name':'h','field-class':{'type':'fixed-length-floating-point-number','length':16,"
    "'byte-order':'little-endian'}},"
    "{'name':'x','field-class':{'type':'fixed-length-bit-array','length':72,'byte-order':'little-endian'}},"
    "{'name':'c','field-class':{'type':'variant','selector-field-location':{'path':['s']},'options':["
    "{'selector-field-ranges':[[-9,0]],'field-class':'v'},"
    "{'selector-field-ranges':[[1,9]],'field-class':'v'}]}},"
    "{'name':'a','field-class':{'type':'dynamic-length-array','element-field-class':{'type':'structure'},"
    "'length-field-location':['event-record-payload','c']}}]}}";

void ctf2_sample_metadata(struct sxt_text *out)
{
    for (const char *at = metadata; *at; at++)
        sxt_text_char(out, *at == '\'' ? '"' : *at == '#' ? '\x1e' : *at);
}

void ctf2_sample_stream(struct sxt_text *out)
{
    static const char fields[] = "\x02\x7f\x23\x81\x01"
                                 "xyh\0i\0\0\0\0\0\0z\0\x3c"
                                 "ninebytes\x03";
    for (char time = 1; time < 5; time++) {
        sxt_text_char(out, time);
        sxt_text_append(out, fields, sizeof(fields) - 1);
    }
}
