/* A change to one row, as a line of JSONL. doc/tables.md describes the format. */
#pragma once

#include "database/cell.h"
#include "util/arena.h"
#include "util/error.h"

typedef struct {
    Span name;
    Cell value;
} NamedCell;

typedef struct {
    const NamedCell *at;
    size_t count;
} Tuple;

/* All of a parent's rows in another table. */
typedef struct {
    Span table;
    const Span *by; /* its columns that hold the parent's key: one for each, in that order */
    const Tuple *rows;
    size_t count;
} Children;

typedef enum {
    ROW_UPSERT,
    ROW_UPDATE, /* only changed columns, so the row must be there */
    ROW_DELETE, /* name its children too, with no rows, to have them deleted */
} RowOperation;

extern const char *const row_operations[]; /* their names, and NULL */

/* What the sending site's smm_versions knows of a change. */
typedef enum {
    TWO_WAY_UNRECORDED, /* nothing, so an older change that crosses it could overwrite it there */
    TWO_WAY_RECORDED,
    TWO_WAY_RETURNED, /* it is the receiver's own, sent back in case that has happened */
} TwoWay;

extern const char *const two_way_names[]; /* and NULL */

/* The one member of an object that stands for a blob, or for text that is not UTF-8. */
#define ROW_BLOB "base64"
#define ROW_RAW_TEXT "base64text"

typedef struct {
    Span table; /* empty in a plain object, which has only `columns` */
    RowOperation operation;

    /* Microseconds since 1970, and greater for each change of this row that is sent; 0 for none. */
    int64_t version;
    TwoWay two_way;
    Span site;
    Tuple key;
    Tuple columns; /* those outside the key */
    const Children *children;
    size_t child_tables;
} Row;

/* Appends one line, with its end. */
void row_write(const Row *row, GString *out);

/* Its table and key, from a line that row_write() made; NULL for any other. */
char *row_ordering_key(Span line);

/* `line` is JSON with no fault. The row points into it and `arena`. The error is a reason to reject
 * it, and holds no value. */
bool row_read(Span line, Row *row, Arena *arena, GError **error);
