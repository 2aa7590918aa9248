#include "source/imap.h"

#include "source/imap_reply.h"
#include "transport/mail_line.h"
#include "transport/quote.h"
#include "util/clock.h"

#include <inttypes.h>
#include <poll.h>

#define READ_SIZE ((size_t)64 * 1024)
#define URL_FORM "write it as imaps://host/INBOX"

typedef void (*Hearer)(Span response, void *data);

/* In UTF-8; NULL if the URL's path is not. */
static char *mailbox_of(const char *url)
{
    const char *path = strchrnul(strstr(url, "://") + strlen("://"), '/');
    char *name = g_uri_unescape_string(path + (*path == '/'), "\r\n");
    if (name && g_str_has_suffix(name, "/"))
        name[strlen(name) - 1] = '\0';
    if (name && (!*name || g_ascii_strcasecmp(name, "INBOX") == 0)) {
        g_free(name);
        return g_strdup("INBOX");
    }
    return name;
}

/* As a command has it; NULL if it cannot. */
static char *quote_mailbox(const char *url)
{
    g_autofree char *name = mailbox_of(url);
    if (!name)
        return NULL;
    g_autofree char *encoded = g_str_is_ascii(name) && !strchr(name, '&')
                                   ? g_strdup(name)
                                   : g_convert(name, -1, "UTF-7-IMAP", "UTF-8", NULL, NULL, NULL);
    if (!encoded)
        return NULL;
    GString *quoted = g_string_new(encoded);
    g_string_replace(quoted, "\\", "\\\\", 0);
    g_string_replace(quoted, "\"", "\\\"", 0);
    return g_string_free(g_string_append_c(g_string_prepend_c(quoted, '"'), '"'), false);
}

/* The URL without its path, which may hold blanks as people type them. */
static char *server_of(const char *url)
{
    const char *slashes = strstr(url, "://");
    return slashes ? g_strndup(url, (size_t)(strchrnul(slashes + strlen("://"), '/') - url))
                   : g_strdup(url);
}

/* Such a key would seem to keep strangers out. NULL if none is set. */
static const char *key_of_a_listener(const Access *access)
{
    if (access->allowed)
        return "Allow From";
    if (access->authorities)
        return "Client CA File";
    return *access->certificate_path ? "Server Certificate" : NULL;
}

bool imap_check(const SourceOptions *options, const char **key, GError **error)
{
    static const char *const schemes[] = {"imap", "imaps", NULL};
    g_autofree char *server = server_of(options->url);
    *key = "Source URL";
    if (!mail_line_is_address(server, schemes))
        return fail(
            error,
            "Source: MAIL needs the Source URL of a mailbox, with no login in it; " URL_FORM);
    g_autofree char *mailbox = quote_mailbox(options->url);
    if (!mailbox)
        return fail(error, "the mailbox's name in Source URL cannot be read; " URL_FORM
                           ", with %%25 for a percent sign");
    *key = key_of_a_listener(&options->access);
    if (*key)
        return fail(error,
                    "%s is for a port, and does not limit who can send mail; remove it, and let "
                    "the mail server sort known senders into a mailbox",
                    *key);
    *key = "Source User Id";
    if (!*options->access.user_id || !*options->access.password)
        return fail(error, "Source: MAIL needs a login; add Source User Id and Source Password");
    return line_check(options->line, key, error);
}

char *imap_identify(const SourceOptions *options)
{
    g_autofree char *server = server_of(options->url);
    g_autofree char *mailbox = mailbox_of(options->url);
    g_autofree char *host = NULL;
    g_uri_split_network(server, G_URI_FLAGS_PARSE_RELAXED, NULL, &host, NULL, NULL);
    g_autofree char *lower = g_ascii_strdown(host ? host : server, -1);
    return g_strjoin("\n", "imap", lower, options->access.user_id, mailbox, NULL);
}

static bool fail_on_line(Imap *imap, CURLcode code)
{
    MailKeys keys = {"Source URL", "Source User Id and Source Password"};
    imap->failed_step = mail_line_judge_failure(&imap->line, code, keys, &imap->failure);
    return false;
}

/* Timeout limits each silence, so a large mail can come over a slow line. */
static CURLcode receive(Imap *imap)
{
    GString *input = imap->input;
    if (imap->used > 0)
        g_string_erase(input, 0, (gssize)imap->used);
    imap->used = 0;
    int64_t deadline = g_get_monotonic_time() + imap->server.timeout;
    size_t start = input->len;
    size_t length = 0;
    g_string_set_size(input, start + READ_SIZE);
    CURLcode code = line_is_cancelled(&imap->line) ? CURLE_ABORTED_BY_CALLBACK : CURLE_OK;
    while (code == CURLE_OK && (code = curl_easy_recv(imap->line.curl, input->str + start,
                                                      READ_SIZE, &length)) == CURLE_AGAIN)
        code = line_await(&imap->line, POLLIN, deadline);
    g_string_truncate(input, start + length);
    return code == CURLE_OK && length == 0 ? CURLE_GOT_NOTHING : code;
}

static CURLcode next_response(Imap *imap, Span *response)
{
    for (CURLcode code = CURLE_OK;; code = receive(imap)) {
        if (code != CURLE_OK)
            return code;
        Span unread = {imap->input->str + imap->used, imap->input->len - imap->used};
        size_t size = imap_response_size(unread);
        if (size == IMAP_TOO_LONG ||
            unread.length > imap->most + (size_t)2 * IMAP_MOST_TEXT_KILOBYTES * 1024)
            return CURLE_WEIRD_SERVER_REPLY;
        if (size > 0) {
            *response = (Span){unread.data, size};
            imap->used += size;
            return CURLE_OK;
        }
    }
}

static bool judge_completion(Imap *imap, Span status)
{
    static const char *const passing[] = {"NO [UNAVAILABLE]", "NO [INUSE]", "NO [LIMIT]",
                                          "NO [SERVERBUG]", NULL};
    if (imap_skip(&status, "OK"))
        return true;
    imap->is_refused = true;
    for (const char *const *start = passing; *start; start++)
        imap->is_refused &= !imap_skip(&(Span){status.data, status.length}, *start);
    imap->failed_step = STEP_REPLY;
    outcome_set(&imap->failure, VERDICT_TRY_LATER,
                "the mail server refused a command; if this lasts, tell those who run it");
    outcome_quote(&imap->failure, &imap->server, status);
    return false;
}

/* `hear`, unless NULL, gets each response before the last. */
G_GNUC_PRINTF(4, 5)
static bool command(Imap *imap, Hearer hear, void *data, const char *format, ...)
{
    g_autofree char *tag = g_strdup_printf("smm%u ", ++imap->tag);
    g_autoptr(GString) text = g_string_new(tag);
    va_list arguments;
    va_start(arguments, format);
    g_string_append_vprintf(text, format, arguments);
    va_end(arguments);
    g_string_append(text, "\r\n");

    imap->is_refused = false;
    CURLcode code =
        line_send(&imap->line, span_of_string(text), g_get_monotonic_time() + imap->server.timeout);
    Span response;
    while (code == CURLE_OK && (code = next_response(imap, &response)) == CURLE_OK) {
        if (imap_skip(&response, tag))
            return judge_completion(imap, response);
        if (hear)
            hear(response, data);
    }
    return fail_on_line(imap, code);
}

static void hear_selection(Span response, void *data)
{
    Imap *imap = data;
    imap_read_code(response, "UIDVALIDITY", &imap->validity);
    imap_read_code(response, "UIDNEXT", &imap->next_uid);
    imap_read_exists(response, &imap->count);
}

static bool select_mailbox(Imap *imap, const char *url)
{
    g_autofree char *mailbox = quote_mailbox(url);
    bool selected = command(imap, hear_selection, imap, "SELECT %s", mailbox);
    if (selected && imap->validity != 0)
        return true;
    if (selected || imap->is_refused) {
        imap->failed_step = STEP_REPLY;
        outcome_set(&imap->failure, VERDICT_SETUP_PROBLEM,
                    "the mail server %s; check the mailbox's name at the end of Source URL",
                    selected ? "does not give its mails lasting numbers there"
                             : "has no such mailbox, or will not open it");
    }
    return false;
}

bool imap_open(Imap *imap, const SourceOptions *options, const atomic_bool *cancelled)
{
    imap->input = g_string_new(NULL);
    imap->server = *options->line;
    imap->server.url = server_of(options->url);
    imap->server.skip_chain_check = false; /* that is said of the destination */
    imap->line.options = (SessionOptions){.destination = &imap->server, .cancelled = cancelled};
    if (!line_open(&imap->line, imap->server.url))
        return fail_on_line(imap, CURLE_FAILED_INIT);
    mail_line_prepare(&imap->line, options->access.user_id, options->access.password);
    CURLcode code = line_only_connect(&imap->line);
    return code == CURLE_OK ? select_mailbox(imap, options->url) : fail_on_line(imap, code);
}

void imap_close(Imap *imap)
{
    mail_line_close(&imap->line);
    g_clear_pointer(&imap->input, string_free);
    g_free(imap->server.url);
    outcome_clear(&imap->failure);
}

typedef struct {
    uint32_t after;
    const char *keyword;
    GArray *entries;
} Listing;

/* A server also tells, unasked and with no size, of flags that others change. */
static void hear_entry(Span response, void *data)
{
    const Listing *listing = data;
    ImapFetch fetch;
    if (imap_read_fetch(response, &fetch) && fetch.uid > listing->after &&
        !imap_has_flag(fetch.flags, listing->keyword))
        g_array_append_vals(listing->entries, &(ImapEntry){fetch.uid, fetch.size}, 1);
}

static int by_uid_then_size(const void *one, const void *other)
{
    const ImapEntry *a = one, *b = other;
    if (a->uid != b->uid)
        return a->uid < b->uid ? -1 : 1;
    return (a->size < b->size) - (a->size > b->size);
}

bool imap_list(Imap *imap, uint32_t after, const char *keyword, GArray *entries)
{
    if (imap->count == 0 || after == UINT32_MAX)
        return true;
    if (!command(imap, hear_entry, &(Listing){after, keyword, entries},
                 "UID FETCH %" PRIu32 ":* (UID FLAGS RFC822.SIZE)", after + 1))
        return false;
    g_array_sort(entries, by_uid_then_size);
    ImapEntry *all = (ImapEntry *)(void *)entries->data;
    unsigned kept = 0;
    for (unsigned i = 0; i < entries->len; i++)
        if (kept == 0 || all[i].uid != all[kept - 1].uid)
            all[kept++] = all[i];
    g_array_set_size(entries, kept);
    return true;
}

static void hear_body(Span response, void *data)
{
    GByteArray **mail = data;
    ImapFetch fetch;
    if (!*mail && imap_read_fetch(response, &fetch) && fetch.has_body)
        *mail = g_byte_array_append(g_byte_array_sized_new((unsigned)fetch.body.length),
                                    (const guint8 *)fetch.body.data, (unsigned)fetch.body.length);
}

bool imap_fetch(Imap *imap, uint32_t uid, size_t most, GByteArray **mail)
{
    *mail = NULL;
    imap->most = most;
    if (command(imap, hear_body, mail, "UID FETCH %" PRIu32 " (BODY.PEEK[]<0.%zu>)", uid, most + 1))
        return true;
    g_clear_pointer(mail, g_byte_array_unref);
    return imap->is_refused;
}

bool imap_flag(Imap *imap, uint32_t first, uint32_t last, const char *flag)
{
    return command(imap, NULL, NULL, "UID STORE %" PRIu32 ":%" PRIu32 " +FLAGS.SILENT (%s)", first,
                   last, flag) ||
           imap->is_refused;
}
