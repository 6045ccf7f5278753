#include <stdio.h>

#include "support/rng.h"
#include "support/testing.h"
#include "traffic/labels.h"

#define BYTES(text)                                                                                          \
    {                                                                                                        \
        text, sizeof(text) - 1                                                                               \
    }

static const struct example {
    struct sxt_str bytes;
    const char *label;
    bool pipelined, is_datagram;
} examples[] = {
    {BYTES("GET /cart?token=hunter HTTP/1.1\r\nHost: hunter\r\n\r\n"), .label = "GET /cart"},
    {BYTES("GET http://me:hunter@hunter.org/a HTTP/1.0\r\n\r\n"), .label = "GET /a"},
    {BYTES("CONNECT hunter.org:443 HTTP/1.1\r\n\r\n"), .label = "CONNECT"},
    {BYTES("POST /a HTTP/1.1\r\nContent-Length: 6\r\n\r\nGET /b"), .label = "POST /a"},
    {BYTES("GET /a HTTP/1.1\r\n\r\nGET /b HTTP/1.1\r\n\r\n"), "GET /a", .pipelined = true},
    {BYTES("Q\0\0\0\24select 'hunter'\0"), .label = "SELECT"},
    {BYTES("Q\0\0\0\32/* hunter */ UPDATE t\0"), .label = "UPDATE"},
    {BYTES("Q\0\0\0\12BEGIN\0Q\0\0\0\10END\0"), "BEGIN", .pipelined = true},
    {BYTES("P\0\0\0\26hunter\0INSERT x\0\0\0S\0\0\0\4"), .label = "INSERT"},
    {BYTES("B\0\0\0\22\0hunter\0\0\0\0\0\0\0E\0\0\0\11\0\0\0\0\0S\0\0\0\4"), .label = "EXECUTE"},
    {BYTES("\0\0\0\25\0\3\0\0user\0hunter\0\0"), .label = "STARTUP"},
    {BYTES("p\0\0\0\13hunter\0"), .label = ""},
    {BYTES("\20\0\0\0\3SELECT 'hunter'"), .label = "SELECT"},
    {BYTES("\11\0\0\0\3\0\1commit"), .label = "COMMIT"},
    {BYTES("\11\0\0\0\26SELECT ?"), .label = "PREPARE"},
    {BYTES("\12\0\0\0\27\7\0\0\0\0\1\0\0\0"), .label = "EXECUTE"},
    {BYTES("\1\0\0\0\16"), .label = "PING"},
    {BYTES("*2\r\n$4\r\nauth\r\n$6\r\nhunter\r\n"), .label = "AUTH"},
    {BYTES("*3\r\n$3\r\nSET\r\n$1\r\nk\r\n$4\r\n\r\n*1\r\n"), .label = "SET"},
    {BYTES("*2\r\n$3\r\nGET\r\n$1\r\nk\r\n*1\r\n$4\r\nPING\r\n"), "GET", .pipelined = true},
    {BYTES("get hunter other\r\n"), .label = "GET"},
    {BYTES("set hunter 0 0 2\r\nab\r\n"), .label = "SET"},
    {BYTES("get a\r\nget b\r\n"), "GET", .pipelined = true},
    {BYTES("\200\4\0\6\0\0\0\0\0\0\0\6\0\0\0\0\0\0\0\0\0\0\0\0hunter"), .label = "DELETE"},
    {BYTES("id\1\0\0\1\0\0\0\0\0\0\6hunter\3org\0\0\34\0\1"), "AAAA", .is_datagram = true},
    {BYTES("id\201\200\0\1\0\0\0\0\0\0\6hunter\3org\0\0\34\0\1"), "", .is_datagram = true},
    {BYTES("\0\30id\1\0\0\1\0\0\0\0\0\0\6hunter\0\0\1\0\1"), .label = "A"},
    {BYTES("\26\3\1\0\245\1\0\0\241\3\3hunter"), .label = ""},
    {BYTES("GET the hunter\r\n"), .label = ""},
    {BYTES("HTTP/1.1 200 OK\r\n"), .label = ""},
};

static struct sxt_request_label label_of(struct sxt_str captured, size_t sent, bool is_datagram)
{
    struct sxt_request_label label;
    bool found = sxt_label_request(&(struct sxt_request_bytes){captured, sent, is_datagram, 4000}, &label);
    assert_int_equal(found, label.label[0] != '\0');
    return label;
}

static void each_protocol_is_known_on_any_port(void **state)
{
    (void)state;
    for (const struct example *example = examples; example < examples + SXT_COUNT(examples); example++) {
        struct sxt_request_label label =
            label_of(example->bytes, example->bytes.length, example->is_datagram);
        assert_string_equal(label.label, example->label);
        assert_string_equal(label.title, example->label);
        assert_int_equal(label.pipelined, example->pipelined);
        assert_false(label.multiplexed);
    }
    struct sxt_str preface = BYTES("PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n");
    assert_true(label_of(preface, preface.length, false).multiplexed);
}

static void a_cut_gives_the_same_label_or_says_less(void **state)
{
    (void)state;
    for (const struct example *example = examples; example < examples + SXT_COUNT(examples); example++) {
        for (size_t length = 0; length < example->bytes.length; length++) {
            struct sxt_request_label label = label_of((struct sxt_str){example->bytes.data, length},
                                                      example->bytes.length, example->is_datagram);
            const char *cut = strstr(label.label, "/...");
            if (cut)
                assert_memory_equal(label.label, example->label, (size_t)(cut - label.label));
            else if (label.label[0])
                assert_string_equal(label.label, example->label);
        }
    }
}

static void paths_group_by_shape(void **state)
{
    (void)state;
    static const char *const paths[][3] = {
        {"/", "/", "/"},
        {"/buy/3", "/buy/*", "/buy/3"},
        {"/card/4111111111111111/", "/card/*/", "/card/*/"},
        {"/api/v2/getUserName", "/api/v2/getUserName", "/api/v2/getUserName"},
        {"/img/17.jpg", "/img/*.jpg", "/img/17.jpg"},
        {"/index.html;jsessionid=abc", "/index.html", "/index.html"},
        {"/o/123e4567-e89b-12d3-a456-426614174000/items", "/o/*/items", "/o/*/items"},
        {"/blob/deadbeefcafe", "/blob/*", "/blob/*"},
        {"/s/aXJkQWpe/xkcdqwrtz", "/s/*/*", "/s/*/*"},
        {"/to/ann@example.org/ann%40example/example.org", "/to/*/*/*", "/to/*/*/*"},
        {"/token/swordfish/pin/1234", "/token/*/pin/*", "/token/*/pin/*"},
        {"/an-article-with-a-very-long-name", "/*", "/*"},
        {"/a/b/c/d/e/f/g/h/i/j", "/a/b/c/d/e/f/g/h/...", "/a/b/c/d/e/f/g/h/..."},
    };
    for (size_t i = 0; i < SXT_COUNT(paths); i++) {
        char line[200];
        snprintf(line, sizeof(line), "GET %s HTTP/1.1\r\n", paths[i][0]);
        struct sxt_request_label label = label_of(sxt_str(line), strlen(line), false);
        assert_string_equal(label.label + strlen("GET "), paths[i][1]);
        assert_string_equal(label.title + strlen("GET "), paths[i][2]);
    }
}

static void random_bytes_have_no_label(void **state)
{
    (void)state;
    struct rng rng = {1};
    for (size_t i = 0; i < 200000; i++) {
        uint64_t words[8];
        for (size_t j = 0; j < SXT_COUNT(words); j++)
            words[j] = rng_next(&rng);
        struct sxt_str bytes = {(const char *)words, sizeof(words)};
        assert_string_equal(label_of(bytes, bytes.length + i % 1400, i % 3 == 0).label, "");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_protocol_is_known_on_any_port),
        cmocka_unit_test(a_cut_gives_the_same_label_or_says_less),
        cmocka_unit_test(paths_group_by_shape),
        cmocka_unit_test(random_bytes_have_no_label),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
