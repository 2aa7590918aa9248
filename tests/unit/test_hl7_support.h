/* What the tests of HL7 files share. */
#pragma once

#include "unit.h"

#include "format/format.h"

#define BOM "\xEF\xBB\xBF"
#define MSH_OF(type, id) "MSH|^~\\&|||||2027||" type "|" id
#define MSH(id) MSH_OF("VXU^V04", id)
#define MSH_IN(charset) MSH("1") "|P|2.5.1||||||" charset
#define FHS "FHS|^~\\&|||||2027"
#define BHS "BHS|^~\\&|||||2027"

/* A literal that may hold NUL. */
#define BYTES(literal) ((Span){literal, sizeof(literal) - 1})

extern const ReadOptions usual_options;

/* A descriptor of a nameless file. */
int file_holding(Span bytes);

/* Arrays of Message. */
GPtrArray *format_messages_from(const Format *format, int fd, Position from,
                                const ReadOptions *options);
GPtrArray *messages_from(int fd, Position from, const ReadOptions *options);
GPtrArray *messages_in(Span file, const ReadOptions *options);

static inline Message *message_at(const GPtrArray *messages, size_t index)
{
    ck_assert_uint_lt(index, messages->len);
    return messages->pdata[index];
}

/* The texts with "/" after each, and "!" before each that has a fault. */
GString *texts_of(const GPtrArray *messages);

void check_same_bytes(Span actual, Span expected, Span file);

/* Compares what texts_of() makes of the file. */
void check_texts(Span file, const char *expected);

GString *as_utf16(Span utf8, bool big_endian);

/* A rejected file that holds all the messages. */
GString *reject_all(int fd, const GPtrArray *messages, const char *reason, Span reply);
