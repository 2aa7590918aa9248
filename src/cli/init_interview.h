/* Asks a person at a terminal for what the command line of `smm init` left out. */
#pragma once

#include "cli/init_form.h"

/* Asks for each usual key that is not in the form, the password aside. `label` is the default. */
MUST_CHECK bool interview_for_keys(Form *form, const char *label, GError **error);

Secret *interview_for_password(GError **error);
