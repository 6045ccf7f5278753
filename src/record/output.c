#include "record/output.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "base/file.h"

enum { NAME_BYTES = 64, STEP = 1 << 20 };

static const char *piece_name(const struct sxt_record_output *output, uint64_t number, char name[NAME_BYTES])
{
    snprintf(name, NAME_BYTES, "%s%" PRIu64, output->piece_stem, number);
    return name;
}

struct sxt_error *sxt_record_output_open(struct sxt_record_output *output)
{
    output->opened = true;
    return sxt_folder_create_file(output->folder, output->name, &output->fd);
}

static void leave_piece(struct sxt_record_output *output)
{
    if (output->in_piece)
        sxt_fd_cleanup(&output->piece_fd);
    output->in_piece = false;
}

void sxt_record_output_deinit(struct sxt_record_output *output)
{
    leave_piece(output);
    if (output->opened)
        sxt_fd_cleanup(&output->fd);
}

static struct sxt_error *take_back(int fd, off_t end, struct sxt_error *err)
{
    if (err && ftruncate(fd, end) == 0)
        lseek(fd, end, SEEK_SET);
    return err;
}

struct sxt_error *sxt_record_output_write(struct sxt_record_output *output, const void *bytes, size_t size)
{
    int fd = output->in_piece ? output->piece_fd : output->fd;
    if (!size)
        return NULL;
    off_t end = lseek(fd, 0, SEEK_CUR);
    return take_back(fd, end, sxt_write_all(fd, output->name, bytes, size));
}

struct sxt_error *sxt_record_output_turn(struct sxt_record_output *output, struct sxt_ring ring)
{
    char name[NAME_BYTES];
    for (; output->pieces.oldest < ring.oldest; output->pieces.oldest++)
        unlinkat(output->folder->fd, piece_name(output, output->pieces.oldest, name), 0);
    if (output->in_piece && output->pieces.newest == ring.newest)
        return NULL;
    leave_piece(output);
    output->in_piece = true;
    output->pieces.newest = ring.newest;
    SXT_TRY(sxt_folder_create_file(output->folder, piece_name(output, ring.newest, name), &output->piece_fd));
    return sxt_record_output_write(output, output->piece_header.data, output->piece_header.length);
}

static struct sxt_error *append_piece(struct sxt_record_output *output, const char *name)
{
    SXT_AUTO(sxt_fd)
    int fd = openat(output->folder->fd, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0) // Nothing came in its time.
        return errno == ENOENT ? NULL : sxt_fail_errno(name, "open");
    SXT_AUTO_FREE char *buffer = SXT_TRY_ALLOC(malloc(STEP));
    uint64_t at = output->piece_header.length;
    for (size_t got = 1; got; at += got) {
        SXT_TRY(sxt_read_at(fd, name, buffer, STEP, at, &got));
        SXT_TRY(sxt_write_all(output->fd, output->name, buffer, got));
    }
    return NULL;
}

struct sxt_error *sxt_record_output_join(struct sxt_record_output *output)
{
    if (!output->in_piece)
        return NULL;
    leave_piece(output);
    for (uint64_t number = output->pieces.oldest; number <= output->pieces.newest; number++) {
        char name[NAME_BYTES];
        off_t end = lseek(output->fd, 0, SEEK_CUR);
        SXT_TRY(take_back(output->fd, end, append_piece(output, piece_name(output, number, name))));
        unlinkat(output->folder->fd, name, 0);
    }
    return NULL;
}
