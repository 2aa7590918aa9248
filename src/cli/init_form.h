/* The config that `smm init` is filling in. Keys are named as in the key table. */
#pragma once

#include "config/plain_text.h"

typedef struct Form Form;

Form *form_new(void);
void form_free(Form *form);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Form, form_free)

/* Sets a key, or adds an item to a list. Refuses a second value for a key, and one that would not
 * stay on its line. Errors never quote the value. */
MUST_CHECK bool form_set(Form *form, const char *name, const char *value, GError **error);

/* The same for "Key: value" from the command line, where a password must not be. */
MUST_CHECK bool form_set_line(Form *form, const char *line, GError **error);

/* NULL if the key was not set. It may have been set to nothing. */
const char *form_get(const Form *form, const char *name);

/* Whether the key was set, itself or by its "NAME File" form. */
bool form_has(const Form *form, const char *name);

/* The text of the config, with the keys in the order of the table. */
Secret *form_text(const Form *form);
