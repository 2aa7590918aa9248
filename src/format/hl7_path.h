/* The place that a rule or a route names: [SCOPE[#k]:]SEG[#n][-F[.C[.S]][#R]], perhaps with a star.
 */
#pragma once

#include "format/hl7.h"
#include "util/error.h"

/* It also bounds the delimiters that one assignment can add. */
#define PATH_MAX_NUMBER 9999

typedef struct {
    char name[HL7_NAME_LENGTH + 1];
    unsigned number;
} Occurrence;

/* What is left out is 0, or an empty name. */
typedef struct {
    Occurrence scope;
    Occurrence segment;
    bool every;
    unsigned field;
    unsigned component;
    unsigned subcomponent;
    unsigned repeat;
    bool component_is_zero; /* it was written .0 */
} Path;

bool path_parse(Span text, Path *path, GError **error) MUST_CHECK;

/* For a path that is read, and so has no star. */
bool path_parse_source(Span text, Path *path, GError **error) MUST_CHECK;

/* Whether it names a segment by its name alone. */
bool path_is_bare(const Path *path);

/* Whether it names MSH, FHS or BHS. */
bool path_in_header(const Path *path);

/* Whether it names field 2 of one of those, which is one value whatever it holds. */
bool path_names_delimiters(const Path *path);
