#include "config/listening.h"

#include "config/fields.h"
#include "config/inputs.h"

bool field_networks(G_GNUC_UNUSED Sketch *sketch, Span value, void *field, GError **error)
{
    GArray **networks = field;
    g_clear_pointer(networks, g_array_unref);
    *networks = networks_parse(value, error);
    return *networks != NULL;
}

bool field_authorities(Sketch *sketch, Span value, void *field, GError **error)
{
    STACK_OF(X509) **authorities = field;
    g_autoptr(GBytes) bytes = NULL;
    g_autoptr(Secret) text =
        field_file_content(sketch, value, &bytes, error) ? plain_text_decode(bytes, error) : NULL;
    if (!text)
        return false;
    sk_X509_pop_free(*authorities, X509_free);
    *authorities = certificates_parse(text);
    return *authorities || fail(error, "holds no certificate in PEM form, or a damaged one");
}

static Secret *read_text(const Sketch *first, const char *path, const char *key, GError **error)
{
    g_autoptr(GBytes) bytes = inputs_read(first->settings->inputs, first->trust, path, error);
    Secret *text = bytes ? plain_text_decode(bytes, error) : NULL;
    if (!text)
        g_prefix_error(error, "%s ", key);
    return text;
}

bool listening_read_certificate(const Sketch *first, const char **key, GError **error)
{
    Access *access = &first->settings->receiving.access;
    bool has_key_file = *access->key_path;
    const char *key_holder = has_key_file ? "Server Key" : "Server Certificate";
    *key = key_holder;
    if (!*access->certificate_path)
        return !has_key_file ||
               fail(error, "a Server Key needs its certificate; add a Server Certificate line");

    g_autoptr(Secret) key_text = read_text(
        first, has_key_file ? access->key_path : access->certificate_path, key_holder, error);
    if (!key_text)
        return false;
    *key = "Server Certificate";
    g_autoptr(Secret) text = read_text(first, access->certificate_path, *key, error);
    access->certificate = text ? certificate_parse(text, *key, key_text, key_holder, error) : NULL;
    return access->certificate != NULL;
}

static const size_t strings[] = {
    offsetof(Access, address),          offsetof(Access, user_id),  offsetof(Access, password),
    offsetof(Access, certificate_path), offsetof(Access, key_path),
};

void listening_unset_strings(Access *access)
{
    for (size_t i = 0; i < G_N_ELEMENTS(strings); i++)
        field_unset_string(G_STRUCT_MEMBER_P(access, strings[i]));
}

void listening_clear(Access *access)
{
    listening_unset_strings(access);
    g_clear_pointer(&access->allowed, g_array_unref);
    g_clear_pointer(&access->certificate, certificate_free);
    sk_X509_pop_free(g_steal_pointer(&access->authorities), X509_free);
}
