/* What each kind of rule does to a message. */
#pragma once

#include "transform/editor.h"
#include "transform/rule.h"

#include <time.h>

/* Stands for the password in a run that masks it. No UTF-8 has this byte, so whatever holds it
 * came from the password. */
#define PASSWORD_MARK "\xFF"

/* One pass of a destination's rules over one message. */
typedef struct {
    Editor editor;
    const Destination *destination;
    const char *file_name;
    time_t now;
    bool masks_password;
    Span control_id; /* before the first rule */

    /* An assignment's working memory. */
    GArray *pieces; /* of Span */
    GString *value;
} Run;

/* assign.c */
void action_assign(Run *run, const Rule *rule);

/* tidy.c */
void action_clean(Run *run, const Rule *rule);
void action_fix(Run *run, const Rule *rule);

/* remove.c */
void action_clear(Run *run, const Rule *rule);
void action_remove_segment(Run *run, const Rule *rule);
void action_remove_observation(Run *run, const Rule *rule);
void action_remove_empty_observations(Run *run, const Rule *rule);
void action_remove_repeat(Run *run, const Rule *rule);
void action_remove_groups(Run *run, const Rule *rule);

/* insert.c */
void action_insert(Run *run, const Rule *rule);
void action_add_funding(Run *run, const Rule *rule);
