/* What a compiled rule is made of. */
#pragma once

#include "transform/doses.h"
#include "transform/rules.h"
#include "transform/value.h"

typedef struct {
    unsigned age;   /* in years; 0 for any */
    bool under_age; /* the rule runs before that birthday, not from it on */
    unsigned doses; /* a set of DoseKind; empty for any */
} Conditions;

typedef enum {
    ACTION_ASSIGN,
    ACTION_CLEAR,
    ACTION_CLEAN,
    ACTION_FIX,
    ACTION_INSERT,
    ACTION_REMOVE_SEGMENT,
    ACTION_REMOVE_OBSERVATION,
    ACTION_REMOVE_EMPTY_OBSERVATIONS,
    ACTION_REMOVE_REPEAT,
    ACTION_REMOVE_GROUPS,
    ACTION_ADD_FUNDING,
} Action;

typedef struct {
    bool escapes;
    bool ampersands;
    bool maiden_name;
} Fixes;

typedef struct {
    enum {
        INSERT_FIRST,
        INSERT_LAST,
        INSERT_BEFORE,
        INSERT_AFTER,
    } position;
    enum {
        INSERT_ALWAYS,
        INSERT_UNLESS_NEIGHBOUR,
        INSERT_UNLESS_ANYWHERE,
    } when;
} Insertion;

typedef struct {
    bool is_source; /* otherwise it is the eligibility */
    bool administered_only;
    bool always_number_one;
} Funding;

typedef struct {
    char *name; /* its path or its command: safe for the log */
    Action action;
    Conditions conditions;
    Path path;
    char *text;  /* what a removal looks for, or NULL; the names to insert, run together */
    Value value; /* of an assignment */
    union {
        bool appends;
        bool no_last_separator;
        Fixes fixes;
        Insertion insertion;
        Funding funding;
    };
} Rule;

struct Rules {
    GArray *list; /* of Rule */
};
