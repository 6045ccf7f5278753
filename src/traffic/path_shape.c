#include "traffic/path_shape.h"

#include <stdio.h>

#include "base/pack.h"
#include "traffic/label_syntax.h"

enum { LONGEST_WORD = 24, SHORT_NUMBER = 5, LEAST_HASH = 8, MOST_CONSONANTS = 5, MOST_SEGMENTS = 8 };

// Any other ending may be that of a host's name.
static const char extensions[] =
    "asp aspx avif bin cgi css csv gif gz htm html ico jpeg jpg js json jsp m3u8 map mjs mp3 mp4 pdf php png "
    "svg tar ts ttf txt wasm webm webp woff woff2 xml yaml ";
// What follows one of these is hidden, however much it looks like a word.
static const char before_secrets[] = "apikey api-key api_key code invite key keys kv otp passwd password pin "
                                     "reset secret secrets session sessions token tokens ";

static bool is_version(struct sxt_str text)
{
    if (!sxt_skip_prefix(&text, "v"))
        return false;
    size_t digits = sxt_run_of(text, SXT_DIGITS);
    sxt_unpack_span(&text, digits);
    if (sxt_skip_prefix(&text, "alpha") || sxt_skip_prefix(&text, "beta") || sxt_skip_prefix(&text, "."))
        sxt_unpack_span(&text, SXT_MIN(sxt_run_of(text, SXT_DIGITS), (size_t)1));
    return digits && digits <= 2 && !text.length;
}

// Random letters have capitals close together, or too few vowels.
static bool is_word(struct sxt_str text)
{
    if (is_version(text) || sxt_is_among(text, "2fa ec2 i18n ipv4 ipv6 k8s oauth2 s3 "))
        return true;
    if (text.length > LONGEST_WORD || sxt_run_of(text, SXT_LETTERS "-_") < text.length ||
        (text.length >= LEAST_HASH && sxt_run_of(text, "abcdef-") == text.length))
        return false;
    size_t consonants = 0, next_capital = 0;
    for (size_t i = 0; i < text.length; i++) {
        consonants = strchr("aeiouy-_" SXT_CAPITALS, text.data[i]) ? 0 : consonants + 1;
        bool is_capital = strchr(SXT_CAPITALS, text.data[i]);
        if (consonants > MOST_CONSONANTS || (is_capital && i < next_capital))
            return false;
        next_capital = is_capital ? i + 2 : next_capital;
    }
    return true;
}

// Takes a known extension, with its dot, off the end of `segment`.
static struct sxt_str take_extension(struct sxt_str *segment)
{
    const char *dot = memrchr(segment->data, '.', segment->length), *end = segment->data + segment->length;
    if (!dot || !sxt_is_among((struct sxt_str){dot + 1, (size_t)(end - dot - 1)}, extensions))
        return sxt_str("");
    segment->length = (size_t)(dot - segment->data);
    return (struct sxt_str){dot, (size_t)(end - dot)};
}

void sxt_append_path_shape(char *out, size_t size, struct sxt_str path, bool is_cut, bool keep_short_numbers)
{
    static const char more[] = "/...";
    size_t length = strlen(out);
    bool is_secret = false;
    for (unsigned count = 0; sxt_skip_prefix(&path, "/"); count++) {
        const char *slash = memchr(path.data, '/', path.length);
        struct sxt_str segment = sxt_unpack_span(&path, slash ? (size_t)(slash - path.data) : path.length);
        struct sxt_str extension = take_extension(&segment);
        bool is_short = segment.length <= SHORT_NUMBER && sxt_run_of(segment, SXT_DIGITS) == segment.length;
        bool shown =
            !segment.length || (!is_secret && (is_word(segment) || (keep_short_numbers && is_short)));
        is_secret = sxt_is_among(segment, before_secrets);
        segment = shown ? segment : sxt_str("*");
        if ((is_cut && !slash) || count == MOST_SEGMENTS ||
            length + 1 + segment.length + extension.length + sizeof(more) > size) {
            memcpy(out + length, more, sizeof(more));
            return;
        }
        length += (size_t)snprintf(out + length, size - length, "/%.*s%.*s", SXT_STR_ARGS(segment),
                                   SXT_STR_ARGS(extension));
    }
}
