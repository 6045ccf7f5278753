// pcap and pcapng as an input format.
//
// Packets are not quite in time order, as CPUs and interfaces take turns at the file. Each goes to the first
// stream that it does not take back in time, so none is held back or changed, however late it comes.
#include "import/format.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/file.h"
#include "import/pcap/events.h"
#include "import/pcap/file.h"

enum { MOST_STREAMS = 512 }; // See docs/limits.md.

struct capture_writer {
    struct sxt_conversion *conversion;
    struct sxt_trace_class *trace;
    const char *folder;
    struct sxt_ctf_stream streams[MOST_STREAMS], drops; // Their clocks fall from each to the next.
    size_t stream_count;
    uint64_t packets, undecoded, misplaced;
    uint32_t unknown_link;
};

static void capture_writer_cleanup(struct capture_writer **writer)
{
    if (!*writer)
        return;
    for (size_t i = 0; i < (*writer)->stream_count; i++)
        sxt_ctf_stream_deinit(&(*writer)->streams[i]);
    sxt_ctf_stream_deinit(&(*writer)->drops);
    sxt_trace_class_destroy((*writer)->trace);
    free(*writer);
}

static struct sxt_error *start_trace(struct capture_writer *writer)
{
    SXT_AUTO(sxt_builder) struct sxt_builder builder = {0};
    SXT_TRY(sxt_ctf_declare_trace(&builder, writer->conversion->uuid, NULL, 0));
    struct sxt_clock_class *clock = (struct sxt_clock_class *)builder.streams.items->cls.clock;
    clock->name = "realtime";
    clock->unix_epoch = true;
    const struct sxt_env_entry env[] = {{"domain", sxt_string("network")},
                                        {"tracer_name", sxt_string(SXT_CAPTURE_TRACER)},
                                        {"clock", sxt_string("realtime")},
                                        {"wall_time", sxt_int(1)}};
    for (size_t i = 0; i < SXT_COUNT(env); i++)
        SXT_TRY(SXT_PUSH(&builder.env, env[i]));
    SXT_TRY(sxt_declare_packet_events(&builder));
    SXT_TRY(sxt_builder_finish(&builder, &writer->trace));
    SXT_TRY(writer->conversion->create_folder(writer->conversion, &writer->folder));
    return sxt_ctf_write_metadata(writer->folder, SXT_PRIVATE, writer->trace);
}

static struct sxt_error *start_stream(struct capture_writer *writer, struct sxt_ctf_stream *stream, size_t id)
{
    char name[32] = "drops";
    if (stream != &writer->drops)
        snprintf(name, sizeof(name), "packets_%zu", id);
    return sxt_ctf_stream_init(stream,
                               &(struct sxt_ctf_stream_options){writer->folder, name, writer->trace->streams,
                                                                id, .withheld = SXT_PRIVATE});
}

static struct sxt_error *add_packet(void *context, uint64_t time, uint32_t link,
                                    const struct sxt_captured *packet)
{
    struct capture_writer *writer = context;
    size_t place = SXT_PARTITION_POINT(i, writer->stream_count, writer->streams[i].clock > time);
    if (SXT_UNLIKELY(place == MOST_STREAMS)) {
        writer->misplaced++;
        return NULL;
    }
    if (SXT_UNLIKELY(place == writer->stream_count))
        SXT_TRY(start_stream(writer, &writer->streams[writer->stream_count++], place));
    if (packet->depth == SXT_FRAME_LINK && !sxt_link_is_known(link)) {
        writer->undecoded++;
        writer->unknown_link = link;
    }
    writer->packets++;
    return sxt_write_packet_event(&writer->streams[place], time, packet);
}

static struct sxt_error *add_drops(void *context, uint64_t count, uint64_t since, uint64_t until)
{
    struct capture_writer *writer = context;
    if (!writer->drops.path)
        SXT_TRY(start_stream(writer, &writer->drops, MOST_STREAMS));
    SXT_TRY(sxt_ctf_cut(&writer->drops, since));
    return sxt_ctf_lose_events(&writer->drops, count, until);
}

static struct sxt_error *add_progress(void *context, uint64_t bytes)
{
    return sxt_progress_add(((struct capture_writer *)context)->conversion->monitor, bytes);
}

static struct sxt_error *finish(struct capture_writer *writer)
{
    struct sxt_conversion *conversion = writer->conversion;
    for (size_t i = 0; i < writer->stream_count; i++)
        SXT_TRY(sxt_ctf_cut(&writer->streams[i], writer->streams[i].clock));
    if (writer->undecoded)
        sxt_say(conversion->remarks, SXT_WARNING,
                "link type %" PRIu32 " is not decoded, so %" PRIu64
                " of the packets have only a time and a length",
                writer->unknown_link, writer->undecoded);
    if (!writer->misplaced)
        return NULL;
    struct sxt_error *err =
        sxt_fail(SXT_E_CORRUPT, "time keeps running backwards, and %" PRIu64 " of the packets were left out",
                 writer->misplaced);
    err = sxt_error_hint(sxt_error_at_offset(err, conversion->path, SXT_NO_OFFSET),
                         "sort the capture with reordercap");
    return conversion->note_damage(conversion, err);
}

static struct sxt_error *convert(struct sxt_conversion *conversion)
{
    SXT_AUTO(sxt_fd) int fd = -1;
    uint64_t size;
    SXT_TRY(sxt_file_open(conversion->path, &fd, &size));
    SXT_AUTO(capture_writer) struct capture_writer *writer = SXT_TRY_ALLOC(calloc(1, sizeof(*writer)));
    writer->conversion = conversion;
    SXT_TRY(start_trace(writer));
    sxt_progress_start(conversion->monitor, "reading packets", size);
    struct sxt_error *err =
        sxt_read_capture(fd, conversion->path, size,
                         &(struct sxt_capture_visitor){writer, add_packet, add_drops, add_progress});
    if (err && err->code == SXT_E_CORRUPT && writer->packets)
        err = conversion->note_damage(conversion, err);
    return err ? err : finish(writer);
}

static enum sxt_likelihood probe(struct sxt_str head)
{
    return sxt_is_capture_head(head) ? SXT_IS : SXT_IS_NOT;
}

const struct sxt_input_format sxt_pcap_format = {
    .name = "pcap",
    .version = 1,
    .contents = "captured packets",
    .probe = probe,
    .convert = convert,
};
