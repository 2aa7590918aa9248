/* Compiles the rules that start with a word, such as `clear` or `run procedure`. */
#pragma once

#include "transform/rule.h"

/* Whether `text` starts with the first word of a command. */
bool command_is_meant(Span text);

/* `text` is without its conditions. Names the rule as soon as the command is known. */
bool commands_read_rule(Span text, Rule *rule, GError **error) MUST_CHECK;
