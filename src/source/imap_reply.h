/* Reads what an IMAP server says (RFC 3501). */
#pragma once

#include "util/text.h"

#include <stdint.h>

#define IMAP_MOST_TEXT_KILOBYTES 256 /* in one response, outside its literals */
#define IMAP_TOO_LONG SIZE_MAX

/* The size of the first response, with its literals and its line end; 0 if it is not yet whole. */
size_t imap_response_size(Span bytes);

/* What a FETCH response tells. The rest is left zero. */
typedef struct {
    uint32_t uid;
    uint32_t size;
    Span flags;
    Span body;
    bool has_body;
} ImapFetch;

/* False for any other response. */
bool imap_read_fetch(Span response, ImapFetch *fetch);

bool imap_has_flag(Span flags, const char *flag);

/* Sets `*number` only if the response is "* OK [`code` NUMBER] ...". */
void imap_read_code(Span response, const char *code, uint32_t *number);

/* Sets `*count` only if the response is "* NUMBER EXISTS". */
void imap_read_exists(Span response, uint32_t *count);

/* Takes `words`, in any letter case, off the front of `*text` if they are there. */
bool imap_skip(Span *text, const char *words);
