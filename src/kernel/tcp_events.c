#include "kernel/tcp_events.h"

#include "kernel/net.h"

enum { SPORT, DPORT, SKADDR, DATA_LEN, OLDSTATE, NEWSTATE, PROTOCOL, NUMBERS };
enum { SOCKADDR_BYTES = 28, LINUX_AF_INET = 2 };

// An address is found by its last byte, which shows that it has them all.
struct sxt_tcp_fields {
    const struct sxt_accessor *numbers[NUMBERS];
    const struct sxt_accessor *ipv4[2], *ipv6[2], *sockaddr[2];
};

static struct sxt_error *find_bytes(struct sxt_arena *arena, const struct sxt_event_class *cls,
                                    const char *name, size_t count, const struct sxt_accessor **ret)
{
    struct sxt_path_step path[] = {{.name = name}, {.index = count - 1}};
    SXT_TRY(sxt_accessor_create(arena, cls, SXT_PAYLOAD, path, 2, ret));
    if (*ret && ((*ret)->access != SXT_ACCESS_INTEGER || (*ret)->mask != UINT8_MAX))
        *ret = NULL;
    return NULL;
}

static struct sxt_error *find_fields(struct sxt_arena *arena, const struct sxt_event_class *cls,
                                     const struct sxt_tcp_fields **ret)
{
    static const char *const numbers[] = {"sport",    "dport",    "skaddr",  "data_len",
                                          "oldstate", "newstate", "protocol"};
    struct sxt_tcp_fields *fields = SXT_TRY_NEW(arena, struct sxt_tcp_fields);
    for (size_t i = 0; i < NUMBERS; i++)
        SXT_TRY(sxt_accessor_named(arena, cls, SXT_PAYLOAD, numbers[i], &fields->numbers[i]));
    for (size_t end = 0; end < 2; end++) {
        SXT_TRY(find_bytes(arena, cls, end ? "daddr" : "saddr", 4, &fields->ipv4[end]));
        SXT_TRY(find_bytes(arena, cls, end ? "daddr" : "saddr", SOCKADDR_BYTES, &fields->sockaddr[end]));
        SXT_TRY(find_bytes(arena, cls, end ? "daddr_v6" : "saddr_v6", 16, &fields->ipv6[end]));
    }
    *ret = fields;
    return NULL;
}

static const uint8_t *bytes_of(const struct sxt_accessor *last, const struct sxt_event *event, size_t count)
{
    return last ? sxt_accessor_address(last, event) - (count - 1) : NULL;
}

static bool read_address(const struct sxt_tcp_fields *fields, const struct sxt_event *event, size_t end,
                         uint8_t address[16])
{
    const uint8_t *four = bytes_of(fields->ipv4[end], event, 4),
                  *six = bytes_of(fields->ipv6[end], event, 16);
    const uint8_t *sockaddr = bytes_of(fields->sockaddr[end], event, SOCKADDR_BYTES);
    if (sockaddr) { // Its family is in either byte order.
        four = sockaddr + 4;
        six = sockaddr[0] + sockaddr[1] == LINUX_AF_INET ? NULL : sockaddr + 8;
    }
    if (six && (sxt_load_le64(six) || sxt_load_le64(six + 8))) { // A kernel without IPv6 leaves it zero.
        memcpy(address, six, 16);
    } else if (four) {
        address[10] = address[11] = UINT8_MAX;
        memcpy(address + 12, four, 4);
    }
    return four || six;
}

struct sxt_error *sxt_tcp_read(struct sxt_tcp_reader *reader, const struct sxt_event *event,
                               struct sxt_tcp_event *ret)
{
    uint32_t place = sxt_kernel_place(reader->layout, event->cls);
    SXT_TRY(SXT_REACH(&reader->classes, place));
    if (!reader->classes.items[place])
        SXT_TRY(find_fields(&reader->arena, event->cls, &reader->classes.items[place]));
    const struct sxt_tcp_fields *fields = reader->classes.items[place];
    uint64_t numbers[NUMBERS] = {[PROTOCOL] = SXT_TCP};
    for (size_t i = 0; i < NUMBERS; i++) {
        if (fields->numbers[i])
            sxt_accessor_integer(fields->numbers[i], event, &numbers[i]);
    }
    *ret = (struct sxt_tcp_event){
        {.source_port = (uint16_t)numbers[SPORT], .destination_port = (uint16_t)numbers[DPORT]},
        numbers[SKADDR],
        numbers[DATA_LEN],
        numbers[OLDSTATE],
        numbers[NEWSTATE]};
    if (numbers[PROTOCOL] == SXT_TCP && read_address(fields, event, 0, ret->flow.source) &&
        read_address(fields, event, 1, ret->flow.destination))
        ret->flow.protocol = SXT_TCP;
    return NULL;
}

void sxt_tcp_reader_deinit(struct sxt_tcp_reader *reader)
{
    free(reader->classes.items);
    sxt_arena_deinit(&reader->arena);
}
