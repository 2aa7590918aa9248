/* The parsers that rows of the key table name. Each comment gives the type of the field. */
#pragma once

#include "config/keys.h"
#include "config/plain_text.h"

typedef bool FieldParser(Sketch *sketch, Span value, void *field, GError **error);

/* char *. Only a label may hold bytes that are not UTF-8, since it is never sent. */
FieldParser field_label;
FieldParser field_text;
FieldParser field_password;
FieldParser field_lower_case;
FieldParser field_charset;
FieldParser field_database; /* an ODBC connection string */

FieldParser field_path;           /* char *, the absolute path of a readable file */
FieldParser field_file_content;   /* GBytes * */
FieldParser field_yes_no;         /* bool */
FieldParser field_present;        /* bool, true whatever the value */
FieldParser field_time_of_day;    /* int */
FieldParser field_authentication; /* Authentication */
FieldParser field_soap_version;   /* bool, true for 1.1 */
FieldParser field_ack_type;       /* const AckType * */
FieldParser field_rule;           /* Rules *, which it adds to */
FieldParser field_duration;       /* int64_t */
FieldParser field_timeout;        /* int64_t */
FieldParser field_rate;           /* int64_t */
FieldParser field_concurrency;    /* unsigned */
FieldParser field_message_size;   /* size_t */
FieldParser field_batch_size;     /* size_t, and `batch_bytes` beside it */
FieldParser field_schedule;       /* GArray * */
FieldParser field_closures;       /* GArray * */
FieldParser field_keep;           /* int64_t */
FieldParser field_trace;          /* TraceLevel */
FieldParser field_transport;      /* const Transport * */
FieldParser field_format;         /* const Format *; NULL on failure */

/* These check a value and store nothing. */
FieldParser field_transfer_type;
FieldParser field_read_later; /* for a key that is read from its block, along with others */

/* Whether the field of that parser is a char *. */
bool field_is_string(FieldParser *parse);

/* Frees such a string, which may be NULL, and leaves an empty one that need not be freed. */
void field_unset_string(char **field);

/* The one line in the file that the value of a "NAME File" key names. */
Secret *field_read_secret(Sketch *sketch, Span value, GError **error);
