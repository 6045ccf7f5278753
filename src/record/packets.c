// Captures on every interface with libpcap, and writes a pcap file. Payload is cut off before it is written.
#include <errno.h>
#include <pcap/pcap.h>
#include <poll.h>

#include "base/loader.h"
#include "import/pcap/frame.h"
#include "record/recorder.h"

enum { HEADER_ROOM = 192, PAYLOAD_BYTES = 200, BUFFER_BYTES = 32 << 20, LATENCY_MS = 100, BATCH = 8192 };

// clang-format off
#define FUNCTIONS(X) \
    X(create) X(set_snaplen) X(set_buffer_size) X(set_timeout) X(set_tstamp_precision) X(activate) \
    X(set_datalink) X(datalink) X(setnonblock) X(get_selectable_fd) X(dispatch) X(stats) X(geterr) X(close)
// clang-format on
// NOLINTNEXTLINE(bugprone-macro-parentheses): it declares a member.
#define AS_MEMBER(name) __typeof__(pcap_##name) *name;
#define AS_IMPORT(name) {"pcap_" #name, &capture->name},

struct packet_recorder {
    FUNCTIONS(AS_MEMBER)
    pcap_t *handle;
    struct pcap_file_header header;
    struct sxt_record_output output;
    struct sxt_text batch;
    bool payload;
};

size_t sxt_header_bytes(uint32_t link, const uint8_t *frame, size_t size, uint32_t length)
{
    struct sxt_captured packet = {.length = length, .payload_captured = (uint32_t)size};
    sxt_decode_frame(link, frame, size, &packet);
    return (size_t)SXT_MIN(packet.payload_offset, (uint64_t)size);
}

static void add_packet(u_char *context, const struct pcap_pkthdr *packet, const u_char *frame)
{
    struct packet_recorder *capture = (struct packet_recorder *)context;
    size_t kept = sxt_header_bytes(capture->header.linktype, frame, packet->caplen, packet->len);
    kept = SXT_MIN(kept + (capture->payload ? PAYLOAD_BYTES : 0), (size_t)packet->caplen);
    uint32_t head[] = {(uint32_t)packet->ts.tv_sec, (uint32_t)packet->ts.tv_usec, (uint32_t)kept,
                       packet->len};
    sxt_text_append(&capture->batch, head, sizeof(head));
    sxt_text_append(&capture->batch, frame, kept);
}

static struct sxt_error *blame_libpcap(const char *words)
{
    return sxt_fail(SXT_E_IO, "cannot capture packets: %s", words);
}

static struct sxt_error *activate(struct packet_recorder *capture)
{
    static const struct sxt_library library = {
        {"libpcap.so.0.8", "libpcap.so.1"}, "libpcap, which captures packets", "libpcap0.8"};
    const struct sxt_import imports[] = {FUNCTIONS(AS_IMPORT)};
    SXT_TRY(sxt_library_load(&library, imports, SXT_COUNT(imports)));
    char problem[PCAP_ERRBUF_SIZE] = "";
    pcap_t *handle = capture->handle = capture->create("any", problem);
    if (!handle)
        return blame_libpcap(problem);
    int length = HEADER_ROOM + (capture->payload ? PAYLOAD_BYTES : 0);
    if (capture->set_snaplen(handle, length) || capture->set_buffer_size(handle, BUFFER_BYTES) ||
        capture->set_timeout(handle, LATENCY_MS) ||
        capture->set_tstamp_precision(handle, PCAP_TSTAMP_PRECISION_NANO) || capture->activate(handle) < 0)
        return blame_libpcap(capture->geterr(handle));
    capture->set_datalink(handle, DLT_LINUX_SLL2); // It tells the interface. The first version serves too.
    capture->header = (struct pcap_file_header){0xa1b23c4d, PCAP_VERSION_MAJOR, PCAP_VERSION_MINOR,
                                                .snaplen = (uint32_t)length,
                                                .linktype = (uint32_t)capture->datalink(handle)};
    return capture->setnonblock(handle, true, problem) ? blame_libpcap(problem) : NULL;
}

static struct sxt_error *start(void *self, struct sxt_session *session, int *fd)
{
    struct packet_recorder *capture = self;
    capture->payload = session->options->payload;
    SXT_TRY(activate(capture));
    struct sxt_str header = {(const char *)&capture->header, sizeof(capture->header)};
    capture->output = (struct sxt_record_output){&session->folder, "packets.pcap", "packets.pcap.piece",
                                                 .piece_header = header};
    SXT_TRY(sxt_record_output_open(&capture->output));
    *fd = capture->get_selectable_fd(capture->handle);
    return sxt_record_output_write(&capture->output, header.data, header.length);
}

static struct sxt_error *take(void *self, struct sxt_session *session)
{
    struct packet_recorder *capture = self;
    capture->batch.length = 0;
    if (capture->dispatch(capture->handle, BATCH, add_packet, self) < 0)
        return blame_libpcap(capture->geterr(capture->handle));
    SXT_TRY(sxt_text_error(&capture->batch));
    SXT_TRY(session->options->ring ? sxt_record_output_turn(&capture->output, session->ring) : NULL);
    return sxt_record_output_write(&capture->output, capture->batch.data, capture->batch.length);
}

static struct sxt_error *stop(void *self, struct sxt_session *session)
{
    struct packet_recorder *capture = self;
    struct pcap_stat counts = {0};
    capture->stats(capture->handle, &counts);
    session->outcome->lost_packets = counts.ps_drop;
    poll(NULL, 0, 2 * LATENCY_MS); // The kernel hands over a block when it is full, or that old.
    struct sxt_error *err = NULL;
    for (int i = 0; !err && i < BUFFER_BYTES / HEADER_ROOM / BATCH &&
                    sxt_folder_room(&session->folder) > session->folder.reserve / 2;
         i++)
        err = take(self, session);
    sxt_error_keep_first(&err, sxt_record_output_join(&capture->output));
    return err;
}

static void deinit(void *self)
{
    struct packet_recorder *capture = self;
    if (capture->handle)
        capture->close(capture->handle);
    sxt_record_output_deinit(&capture->output);
    sxt_text_deinit(&capture->batch);
}

const struct sxt_recorder_kind sxt_packet_recorder = {sizeof(struct packet_recorder), start, take, stop,
                                                      deinit};
