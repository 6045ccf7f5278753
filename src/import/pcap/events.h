// events.h: captured frames as `packet` events, and back (docs/captures.md).
//
// An event holds no payload, which may be secret. It says where in the capture that lies.
#pragma once

#include "ctf/event.h"
#include "ctf/writer.h"
#include "import/pcap/frame.h"

#define SXT_CAPTURE_TRACER "pcap"

SXT_MUST_USE struct sxt_error *sxt_declare_packet_events(struct sxt_builder *builder);
SXT_MUST_USE struct sxt_error *sxt_write_packet_event(struct sxt_ctf_stream *stream, uint64_t time,
                                                      const struct sxt_captured *packet);

// Knows where a capture's classes have their fields. It never changes, and lives in `arena`.
struct sxt_packet_fields;

SXT_MUST_USE struct sxt_error *sxt_packet_fields_create(struct sxt_arena *arena,
                                                        const struct sxt_trace_class *capture,
                                                        const struct sxt_packet_fields **ret);
// False if the event is no packet.
bool sxt_read_packet_event(const struct sxt_packet_fields *fields, const struct sxt_event *event,
                           struct sxt_captured *ret);
