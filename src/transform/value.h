/* The right side of an assignment, compiled. */
#pragma once

#include "format/hl7_path.h"

typedef enum {
    PIECE_TEXT,
    PIECE_COPY,
    PIECE_USER_ID,
    PIECE_PASSWORD,
    PIECE_FACILITY_ID,
    PIECE_OTHER_ID,
    PIECE_FILE_NAME,
    PIECE_CONTROL_ID,
    PIECE_TIME,
} PieceKind;

/* Literal text, or a token. */
typedef struct {
    PieceKind kind;
    char *text;
    Path source;
    int days_ahead;
    size_t length; /* how much of YYYYMMDDHHMMSS+HHMM */
} Piece;

/* An entry of a MAP: the piece at `key`, and as its result those that follow, up to `end`. */
typedef struct {
    bool is_default;
    unsigned key;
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

/* Whether the piece is the token for the password, or the password itself, typed out. */
bool value_piece_is_password(const Value *value, const Piece *piece, const char *password);
bool value_uses_password(const Value *value, const char *password);
