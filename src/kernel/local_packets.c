#include "kernel/local_packets.h"

enum { ETHERNET_HEADER = 14, VLAN_TAG = 4 };

static bool is_senders_softirq(const struct sxt_local_packets *local, const struct sxt_kernel_event *event,
                               const struct sxt_frame *frame)
{
    return frame && frame->kind == SXT_KERNEL_SOFTIRQ_ENTRY && frame->start != SXT_NO_TIME &&
           frame->start == local->softirq && event->current && event->current->serial == local->sender;
}

void sxt_local_packets_send(struct sxt_local_packets *local, const struct sxt_kernel_event *event,
                            const struct sxt_frame *frame)
{
    int64_t address = sxt_integer_of(event, SXT_K_NUMBER), length = sxt_integer_of(event, SXT_K_LENGTH);
    if (address == SXT_UNKNOWN_ID || length < 0 || !event->current || !event->current->tid)
        return;
    if (!frame)
        *local = (struct sxt_local_packets){event->current->serial, event->time, .softirq = SXT_NO_TIME};
    else if (!local->in_hand || !is_senders_softirq(local, event, frame))
        return;
    local->buffers[local->count % SXT_LOCAL_BUFFERS].address = address;
    local->buffers[local->count++ % SXT_LOCAL_BUFFERS].length = length;
}

// A buffer that went out on a wire is soon used again, so its length and the softirq must fit too.
void sxt_local_packets_receive(struct sxt_local_packets *local, const struct sxt_kernel_event *event,
                               const struct sxt_frame *frame)
{
    if (frame && local->softirq == SXT_NO_TIME && frame->start >= local->sent)
        local->softirq = frame->start;
    local->in_hand = false;
    int64_t address = sxt_integer_of(event, SXT_K_NUMBER), length = sxt_integer_of(event, SXT_K_LENGTH);
    if (length < 0 || !is_senders_softirq(local, event, frame))
        return;
    for (size_t i = 0; i < SXT_MIN(local->count, (uint64_t)SXT_LOCAL_BUFFERS); i++) {
        int64_t removed = local->buffers[i].length - length;
        local->in_hand |=
            local->buffers[i].address == address && removed >= 0 && removed <= ETHERNET_HEADER + VLAN_TAG;
    }
}

bool sxt_local_packets_wake(const struct sxt_local_packets *local, const struct sxt_kernel_event *event,
                            const struct sxt_frame *frame)
{
    return local->in_hand && is_senders_softirq(local, event, frame) && event->target != event->current;
}
