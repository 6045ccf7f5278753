// All that knows of libmicrohttpd. It is loaded on demand, since it brings GnuTLS, which is slow to start.
#include "server/server.h"

#include <errno.h>
#include <microhttpd.h>
#include <netinet/in.h>
#include <stdio.h>
#include <unistd.h>

#include "base/loader.h"

enum { MOST_CONNECTIONS = 256, CONNECTION_BYTES = 128 << 10, IDLE_SECONDS = 120 };

#define MHD_FUNCTIONS(X)                                                                                     \
    X(start_daemon)                                                                                          \
    X(stop_daemon)                                                                                           \
    X(get_connection_info)                                                                                   \
    X(get_connection_values_n)                                                                               \
    X(lookup_connection_value)                                                                               \
    X(create_response_from_buffer)                                                                           \
    X(add_response_header)                                                                                   \
    X(queue_response)                                                                                        \
    X(destroy_response)

struct mhd {
#define MEMBER(name) __typeof__(MHD_##name) *name; // NOLINT(bugprone-macro-parentheses): a declarator
    MHD_FUNCTIONS(MEMBER)
#undef MEMBER
};

struct sxt_server {
    struct mhd mhd;
    struct MHD_Daemon *daemon;
    int listener; // Until the daemon owns it; then -1.
    uint16_t port;
    struct sxt_http_site site;
};

static const char *const standing_headers[][2] = {
    {"X-Content-Type-Options", "nosniff"},
    {"X-Frame-Options", "DENY"},
    {"Referrer-Policy", "no-referrer"},
    {"Cross-Origin-Resource-Policy", "same-origin"},
    {"Cross-Origin-Opener-Policy", "same-origin"},
    {"Cache-Control", "no-store"},
};

static const char *policy_for(const char *content_type)
{
    // A plot carries its own styles, and may do nothing else.
    if (strcmp(content_type, "image/svg+xml") == 0)
        return "default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'none'; sandbox";
    return "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob: data:; "
           "font-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'";
}

static struct sxt_error *load_library(struct sxt_server *server)
{
    static const struct sxt_library library = {
        {"libmicrohttpd.so.12"}, "libmicrohttpd, which serves the viewer", "libmicrohttpd12"};
#define IMPORT(name) {"MHD_" #name, &server->mhd.name},
    const struct sxt_import imports[] = {MHD_FUNCTIONS(IMPORT)};
#undef IMPORT
    return sxt_library_load(&library, imports, SXT_COUNT(imports));
}

static enum MHD_Result take_parameter(void *context, enum MHD_ValueKind kind, const char *name,
                                      size_t name_length, const char *value, size_t value_length)
{
    (void)kind;
    struct sxt_http_exchange *exchange = context;
    exchange->query_bytes += name_length + value_length;
    exchange->has_zero_byte |= strlen(name) != name_length || (value && strlen(value) != value_length);
    if (!name_length && !value)
        return MHD_YES;
    SXT_AUTO(sxt_error)
    struct sxt_error *err = SXT_PUSH(&exchange->query.list, (struct sxt_setting){name, .value = value});
    exchange->body.failed |= err != NULL;
    return err ? MHD_NO : MHD_YES;
}

static const char *header(const struct mhd *mhd, struct MHD_Connection *connection, const char *name)
{
    return mhd->lookup_connection_value(connection, MHD_HEADER_KIND, name);
}

static bool has_body(const struct mhd *mhd, struct MHD_Connection *connection)
{
    const char *length = header(mhd, connection, "Content-Length");
    return (length && strcmp(length, "0") != 0) || header(mhd, connection, "Transfer-Encoding");
}

static enum MHD_Result send_reply(const struct sxt_server *server, struct MHD_Connection *connection,
                                  struct sxt_http_exchange *exchange)
{
    const struct mhd *mhd = &server->mhd;
    struct sxt_text *body = &exchange->body;
    struct MHD_Response *response =
        body->failed ? NULL
                     : mhd->create_response_from_buffer(body->length, body->data, MHD_RESPMEM_MUST_FREE);
    if (!response)
        return MHD_NO;
    *body = (struct sxt_text){0};
    bool good =
        mhd->add_response_header(response, "Content-Type", exchange->content_type) &&
        mhd->add_response_header(response, "Allow", exchange->acts ? "POST" : "GET, HEAD") &&
        mhd->add_response_header(response, "Content-Security-Policy", policy_for(exchange->content_type));
    for (size_t i = 0; i < SXT_COUNT(standing_headers); i++)
        good = good && mhd->add_response_header(response, standing_headers[i][0], standing_headers[i][1]);
    if (exchange->invited) {
        char location[sizeof("./?token=") + SXT_TOKEN_LENGTH];
        (void)snprintf(location, sizeof(location), "./?token=%s", server->site.token.text);
        good = good && mhd->add_response_header(response, "Location", location);
    }
    good = good && mhd->queue_response(connection, exchange->status, response);
    mhd->destroy_response(response);
    return good ? MHD_YES : MHD_NO;
}

// NOLINTBEGIN(readability-non-const-parameter): the library's signature
static enum MHD_Result handle(void *context, struct MHD_Connection *connection, const char *path,
                              const char *method, const char *version, const char *upload,
                              size_t *upload_size, void **seen)
// NOLINTEND(readability-non-const-parameter)
{
    (void)version, (void)upload, (void)upload_size;
    struct sxt_server *server = context;
    const struct mhd *mhd = &server->mhd;
    // A reply to the first call closes the connection. That is only wanted to refuse a body unread.
    if (!*seen && !has_body(mhd, connection)) {
        *seen = server;
        return MHD_YES;
    }
    SXT_AUTO(sxt_http_exchange)
    struct sxt_http_exchange exchange = {
        .method = method,
        .path = path,
        .host = header(mhd, connection, "Host"),
        .origin = header(mhd, connection, "Origin"),
        .token = header(mhd, connection, "X-Sextant-Token"),
        .has_body = has_body(mhd, connection),
        .socket = mhd->get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd,
    };
    mhd->get_connection_values_n(connection, MHD_GET_ARGUMENT_KIND, take_parameter, &exchange);
    if (!exchange.body.failed)
        sxt_http_exchange_answer(&exchange, &server->site);
    return send_reply(server, connection, &exchange);
}

static struct sxt_error *listen_on_loopback(struct sxt_server *server, uint16_t port)
{
    struct sockaddr_in address = {
        .sin_family = AF_INET, .sin_port = htons(port), .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t size = sizeof(address);
    int fd = server->listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) != 0 ||
        bind(fd, (struct sockaddr *)&address, size) != 0 || listen(fd, SOMAXCONN) != 0 ||
        getsockname(fd, (struct sockaddr *)&address, &size) != 0)
        return sxt_error_hint(sxt_fail(SXT_E_IO, "cannot listen on port %u: %s", port, strerror(errno)),
                              "--port 0 takes any free one");
    server->port = ntohs(address.sin_port);
    return NULL;
}

static struct sxt_error *start_daemon(struct sxt_server *server)
{
    unsigned flags = MHD_USE_THREAD_PER_CONNECTION | MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC;
    // clang-format off
    server->daemon = server->mhd.start_daemon(flags, 0, NULL, NULL, handle, server,
        MHD_OPTION_LISTEN_SOCKET, server->listener,
        MHD_OPTION_CONNECTION_LIMIT, (unsigned)MOST_CONNECTIONS,
        MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)CONNECTION_BYTES,
        MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)IDLE_SECONDS,
        MHD_OPTION_END);
    // clang-format on
    server->listener = -1;
    return server->daemon ? NULL : sxt_fail_errno(NULL, "start the HTTP server");
}

struct sxt_error *sxt_server_create(const struct sxt_server_options *options, struct sxt_server **ret)
{
    SXT_AUTO(sxt_server) struct sxt_server *server = SXT_TRY_ALLOC(calloc(1, sizeof(*server)));
    server->listener = -1;
    server->site.files = options->files;
    SXT_TRY(load_library(server));
    SXT_TRY(listen_on_loopback(server, options->port));
    SXT_TRY(sxt_token_init(&server->site.token));
    SXT_TRY(sxt_active_calls_create(&server->site.calls));
    SXT_TRY(sxt_dataset_create(&options->source, &server->site.dataset));
    SXT_TRY(sxt_file_watch_create(server->site.dataset, &server->site.watch));
    SXT_TRY(start_daemon(server));
    *ret = SXT_TAKE(server);
    return NULL;
}

void sxt_server_destroy(struct sxt_server *server)
{
    if (!server)
        return;
    if (server->daemon) {
        server->site.dataset->source.notes->monitor.cancelled = true;
        sxt_active_calls_stop(server->site.calls);
        server->mhd.stop_daemon(server->daemon);
    }
    sxt_file_watch_destroy(server->site.watch);
    sxt_dataset_destroy(server->site.dataset);
    sxt_active_calls_destroy(server->site.calls);
    if (server->listener >= 0)
        close(server->listener);
    free(server);
}

void sxt_server_address(const struct sxt_server *server, struct sxt_text *out)
{
    sxt_text_printf(out, "http://127.0.0.1:%u/?token=%s", server->port, server->site.token.text);
}

struct sxt_error *sxt_server_invite(struct sxt_server *server, struct sxt_text *out)
{
    SXT_TRY(sxt_invitation_issue(&server->site.invitation));
    sxt_text_printf(out, "http://127.0.0.1:%u/?invitation=%s", server->port,
                    server->site.invitation.code.text);
    return NULL;
}
