/* The right side of an assignment, compiled. */
#pragma once

#include "transform/path.h"

typedef enum {
    PIECE_TEXT,
    PIECE_COPY,
    PIECE_USER_ID,
    PIECE_PASSWORD,
    PIECE_FACILITY_ID,
    PIECE_OTHER_ID,
    PIECE_FILE_NAME,
    PIECE_CONTROL_ID,
    PIECE_NOW,
    PIECE_NOW_NO_ZONE,
    PIECE_DATE,
} PieceKind;

/* Literal text, or a token. */
typedef struct {
    PieceKind kind;
    char *text;
    Path source;
    int days_ahead;
} Piece;

/* Some neighbours among a value's pieces, and in a MAP the key that chooses them. */
typedef struct {
    char *key; /* NULL for the default */
    unsigned start;
    unsigned end;
} Choice;

typedef enum {
    VALUE_PIECES,
    VALUE_MAP,
    VALUE_TRUNC,
    VALUE_WEBIZ_TIME,
} ValueKind;

typedef struct {
    ValueKind kind;
    GArray *pieces;
    GArray *choices;
    unsigned length; /* for TRUNC */
} Value;

/* Leaves something to clear even if it fails. */
bool value_parse(Span text, const Path *target, Value *value, GError **error) MUST_CHECK;
void value_clear(Value *value);

bool value_uses_password(const Value *value);
