#include "cli/init_form.h"

#include "config/keys.h"
#include "config/words.h"

#define HEADING "# 'man smm.config.txt' lists every key. After a change, run 'smm check'.\n"

/* A list's value is its finished + lines. */
struct Form {
    GHashTable *values; /* from Key to Secret */
};

Form *form_new(void)
{
    Form *form = g_new(Form, 1);
    form->values = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)secret_free);
    return form;
}

void form_free(Form *form)
{
    g_hash_table_unref(form->values);
    g_free(form);
}

bool form_set(Form *form, const char *name, const char *value, GError **error)
{
    const Key *key = key_find(span_of(name));
    const char *earlier = form_get(form, name);
    if (strpbrk(value, "\r\n"))
        return fail(error, "the value of %s must be a single line", name);
    if (earlier && !(key->flags & KEY_LIST))
        return fail(error, "%s is given twice", name);
    Secret *stored = key->flags & KEY_LIST
                         ? g_strconcat(earlier ? earlier : "", "\n + ", value, NULL)
                         : g_strdup(value);
    g_hash_table_insert(form->values, (void *)key, stored);
    return true;
}

bool form_set_line(Form *form, const char *line, GError **error)
{
    const char *colon = strchr(line, ':');
    if (!colon)
        return fail(error, "--set takes a key, a colon and a value, as in --set 'Timeout: 30s'");
    Span name = {line, (size_t)(colon - line)};
    const Key *key = key_find(name);
    if (!key) {
        g_autofree char *unknown = words_describe_unknown(key_name_at, "key", name);
        return fail(error, "--set has an %s", unknown);
    }
    if (g_str_has_suffix(key->name, "Password"))
        return fail(error,
                    "other users can read a command line, so %s must come from a file: use "
                    "--password-file, or --set '%s File: PATH'",
                    key->name, key->name);
    g_autofree char *value = span_dup(plain_text_trim(span_of(colon + 1)));
    return form_set(form, key->name, value, error);
}

const char *form_get(const Form *form, const char *name)
{
    return g_hash_table_lookup(form->values, key_find(span_of(name)));
}

bool form_has(const Form *form, const char *name)
{
    g_autofree char *file_name = g_strconcat(name, " File", NULL);
    return form_get(form, name) || form_get(form, file_name);
}

Secret *form_text(const Form *form)
{
    Secret *text = g_strdup(HEADING);
    for (size_t i = 0; key_at(i); i++) {
        const Key *key = key_at(i);
        const char *value = g_hash_table_lookup(form->values, key);
        if (!value || !*value)
            continue;
        /* A growing GString would leave copies of the password behind. */
        g_autoptr(Secret) before = text;
        text =
            g_strconcat(before, key->name, key->flags & KEY_LIST ? ":" : ": ", value, "\n", NULL);
    }
    return text;
}
