#include "format/file_format.h"

#include "format/cutting.h"

/* The end is one past the size, so that it differs from the start even in an empty file. */
static bool cut(Input *input, Cursor *at, Sink out)
{
    if (at->offset > 0)
        return false;
    input_copy(input, *at, UINT64_MAX, out);
    at->offset = input->size + 1;
    return true;
}

static Survey survey(G_GNUC_UNUSED int fd, G_GNUC_UNUSED const ReadOptions *options,
                     G_GNUC_UNUSED GError **why)
{
    return SURVEY_PLAIN;
}

static Reader *open_file(int fd, Position from, const ReadOptions *options)
{
    return cutting_open(&file_format, cut, fd, from, options);
}

static bool copy_file(int fd, Position start, Sink out, GError **error)
{
    return cutting_copy(cut, fd, start, out, error);
}

static bool check_path(G_GNUC_UNUSED const char *path, GError **error)
{
    return fail(error, "names a field, but the format FILE has none");
}

static void read_field(G_GNUC_UNUSED Message *message, G_GNUC_UNUSED const char *path,
                       G_GNUC_UNUSED GPtrArray *values)
{
}

const Format file_format = {
    .name = "FILE",
    .ending = "",
    .media_type = "application/octet-stream",
    .survey = survey,
    .open = open_file,
    .next = cutting_next,
    .close = cutting_close,
    .copy = copy_file,
    .write_rejected = cutting_write_rejected,
    .name_place = cutting_name_line,
    .check_path = check_path,
    .read_field = read_field,
};
