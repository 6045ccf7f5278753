// CTF 1.8 metadata, as text and in packets.
#include "support/harness.h"

const char fuzz_words[] =
    "typealias typedef struct variant enum integer floating_point string trace stream event env clock "
    "callsite align( const unsigned signed long := ... /* */ // [] <> * \" ' \\x \\0 0x -1 65536 4294967296 "
    "9223372036854775808 18446744073709551615 size= align= base= encoding= byte_order= network map= "
    "clock.ticks.value uuid= freq= offset= offset_s= absolute= loglevel= model.emf.uri= stream_id= id= "
    "packet.header packet.context event.header event.context fields trace.packet.header. event.fields. "
    "stream.event.context. env. timestamp timestamp_begin content_size packet_size cpu_id magic uuid[16]";

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fuzz_metadata(data, size);
    return 0;
}

void fuzz_make_seeds(void)
{
    // What the generator never writes.
    static const char named_types[] =
        "/* CTF 1.8 */ typealias integer { size = 8; base = x; } := unsigned char; typedef unsigned char u8, "
        "pair[2]; typealias integer { size = 64; } := u8 *; typealias integer { size = 32; } := int;\n"
        "trace { major = 1; minor = 8; byte_order = be; uuid = \"2a6422d0-6cee-11e0-8c08-cb07d7b3a564\"; };\n"
        "env { n = 3; text = \"a\\n\\x41\\101\"; }; enum e : u8 { a, \"b\" = 2 ... 3, }; enum f { c = 'c' "
        "};\n"
        "variant v { u8 a; string { encoding = ASCII; } b; }; struct s { u8 _n; pair p[_n]; } align(16);\n"
        "stream { event.header := struct { struct { } nothing; u8 id; }; };\n"
        "callsite { name = \"x\"; line = 1; }; event { name = x; loglevel = 3; fields := struct {\n"
        "typedef struct s t; enum e tag; variant v <tag> w[2]; t m; u8 z[m._n][env.n]; u8 *q; }; }; // End\n";
    fuzz_seed(named_types, strlen(named_types));
    fuzz_seed_metadata(gen_write_tsdl, 1);
    SXT_AUTO(sxt_text) struct sxt_text demo = {0};
    fuzz_read("demo/actors", "metadata", &demo);
    fuzz_seed(demo.data, demo.length);
}
