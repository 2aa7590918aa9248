#include "transport/smtp.h"

#include "transport/line_trouble.h"
#include "transport/mail_head.h"
#include "transport/mail_line.h"
#include "transport/mail_writer.h"
#include "transport/parcel.h"
#include "transport/quote.h"
#include "util/buffer.h"

#define MOST_REPLY_SIZE 512

static const MailKeys keys = {"the URL", "User Id and Password"};

typedef struct {
    Session session;
    Line line;
    GStrv recipients;

    /* Of the mail in hand. */
    GString *mail;
    size_t given; /* to libcurl, which asks only once the server is ready for the content */
    char refusal[MOST_REPLY_SIZE]; /* the first reply that starts with 4 or 5, or empty */
} Smtp;

static bool check_addresses(const Destination *destination, const char **key, GError **error)
{
    *key = "Mail From";
    if (!mail_is_address(destination->mail.from))
        return fail(error, "Type MAIL needs one bare address to send from, as in \"Mail From: "
                           "smm@example.org\"");
    *key = "Mail To";
    g_auto(GStrv) recipients = mail_recipients(destination);
    char **address = recipients;
    while (*address && mail_is_address(*address))
        address++;
    return (*recipients && !*address) ||
           fail(error, "Type MAIL needs bare addresses to send to, as in \"Mail To: "
                       "a@example.org, b@example.org\"");
}

static bool check_pattern(const char *pattern, const char *name, const char **key, GError **error)
{
    *key = name;
    bool is_right = mail_pattern_check(pattern, error);
    if (!is_right)
        g_prefix_error(error, "%s ", name);
    return is_right;
}

static bool smtp_check(const Destination *destination, const char **key, GError **error)
{
    static const char *const schemes[] = {"smtp", "smtps", NULL};
    *key = "URL";
    if (!mail_line_is_address(destination->url, schemes))
        return fail(error, "Type MAIL needs the URL of a mail server, with no login in it; write "
                           "it as smtp://host:587, or as smtps://host for port 465");
    return check_addresses(destination, key, error) &&
           check_pattern(destination->mail.subject, "Mail Subject", key, error) &&
           check_pattern(destination->mail.file_name, "Mail File Name", key, error) &&
           line_check(destination, key, error);
}

static size_t on_content_wanted(char *buffer, size_t size, size_t count, void *data)
{
    Smtp *smtp = data;
    size_t length = MIN(size * count, smtp->mail->len - smtp->given);
    memcpy(buffer, smtp->mail->str + smtp->given, length);
    smtp->given += length;
    return length;
}

/* What libcurl calls the response code is, after some failures, the answer to its QUIT. */
static size_t on_reply_line(char *bytes, size_t size, size_t count, void *data)
{
    Smtp *smtp = data;
    Span line = span_trim((Span){bytes, size * count});
    if (span_starts_with(line, "2") && !span_starts_with(line, "221"))
        smtp->refusal[0] = '\0';
    else if (!smtp->refusal[0] && (span_starts_with(line, "4") || span_starts_with(line, "5")))
        g_snprintf(smtp->refusal, sizeof smtp->refusal, "%.*s", SPAN_ARGUMENTS(line));
    return size * count;
}

static bool open_line(Smtp *smtp)
{
    const Destination *destination = smtp->line.options.destination;
    if (!line_open(&smtp->line, destination->url))
        return false;
    mail_line_prepare(&smtp->line, destination->user_id, destination->password);
    CURL *curl = smtp->line.curl;
    curl_easy_setopt(curl, CURLOPT_UPLOAD, 1L);
    curl_easy_setopt(curl, CURLOPT_READFUNCTION, on_content_wanted);
    curl_easy_setopt(curl, CURLOPT_READDATA, smtp);
    curl_easy_setopt(curl, CURLOPT_HEADERFUNCTION, on_reply_line);
    curl_easy_setopt(curl, CURLOPT_HEADERDATA, smtp);
    return true;
}

static Session *smtp_open(const SessionOptions *options)
{
    Smtp *smtp = g_new0(Smtp, 1);
    smtp->session.transport = options->destination->transport;
    smtp->line.options = *options;
    smtp->recipients = mail_recipients(options->destination);
    smtp->mail = g_string_new(NULL);
    return &smtp->session;
}

static void smtp_close(Session *session)
{
    Smtp *smtp = (Smtp *)session;
    mail_line_close(&smtp->line);
    g_strfreev(smtp->recipients);
    string_free(smtp->mail);
    g_free(smtp);
}

/* Whether the reply starts with one of `codes`, or has one as its enhanced code (RFC 3463). */
static bool has_code(const char *reply, const char *const *codes)
{
    const char *enhanced = reply + strnlen(reply, strlen("550 "));
    for (; *codes; codes++)
        if (g_str_has_prefix(strchr(*codes, '.') ? enhanced : reply, *codes))
            return true;
    return false;
}

static Step judge_refusal(const Smtp *smtp, Outcome *outcome)
{
    static const char *const of_login[] = {"530", "534", "535", "538", NULL};
    static const char *const of_size[] = {"5.3.4", "5.2.3", NULL};
    /* Some servers keep these back until they have the content, but they would befall any. */
    static const char *const of_account[] = {"551",    "553",    "5.1.",   "5.2.0 STORE", "5.2.1",
                                             "5.2.2",  "5.4.",   "5.7.2",  "5.7.5",       "5.7.60",
                                             "5.7.70", "5.7.75", "5.7.13", NULL};
    const char *reply = smtp->refusal;
    bool at_recipient = g_str_has_prefix(smtp->line.error_text, "RCPT");
    if (*reply == '4') {
        outcome_set(outcome, VERDICT_TRY_LATER, "it cannot take mail now");
    } else if (has_code(reply, of_login)) {
        outcome_set(outcome, VERDICT_SETUP_PROBLEM,
                    "it wants a login, or refused this one; check %s", keys.login);
        return STEP_CREDENTIALS;
    } else if (has_code(reply, of_size) ||
               (g_str_has_prefix(reply, "552") && !at_recipient && !smtp->given)) {
        outcome_set(outcome, VERDICT_REJECTED, "the message is too large for it");
    } else if (smtp->given && !has_code(reply, of_account)) {
        outcome_set(outcome, VERDICT_REJECTED, "it refused the content");
    } else {
        outcome_set(outcome, VERDICT_SETUP_PROBLEM, "%s",
                    at_recipient ? "it refused a recipient; check Mail To, and whether it wants a "
                                   "login"
                                 : "it refused the sender; check Mail From and the account");
    }
    return STEP_REPLY;
}

static Step judge(const Smtp *smtp, CURLcode code, Outcome *outcome)
{
    bool is_of_line = code == CURLE_USE_SSL_FAILED || code == CURLE_LOGIN_DENIED;
    if (!smtp->refusal[0] || (is_of_line && smtp->refusal[0] != '4'))
        return mail_line_judge_failure(&smtp->line, code, keys, outcome);
    Step step = judge_refusal(smtp, outcome);
    outcome_set(outcome, outcome->verdict, "the mail server answered %d: %s",
                (int)strtol(smtp->refusal, NULL, 10), outcome->reason);
    outcome_quote(outcome, smtp->line.options.destination, span_of(smtp->refusal));
    return step;
}

static CURLcode submit(Smtp *smtp)
{
    smtp->given = 0;
    smtp->refusal[0] = '\0';
    if (!smtp->line.curl && !open_line(smtp))
        return CURLE_FAILED_INIT;
    curl_easy_setopt(smtp->line.curl, CURLOPT_INFILESIZE_LARGE, (curl_off_t)smtp->mail->len);
    return mail_line_submit(&smtp->line, smtp->line.options.destination->mail.from,
                            smtp->recipients);
}

/* A kept line may have died, or have carried as many mails as its server allows. */
static bool may_be_worn_out(const Smtp *smtp, CURLcode code)
{
    return code != CURLE_OK && code != CURLE_OPERATION_TIMEDOUT && !smtp->given &&
           !line_is_cancelled(&smtp->line);
}

static void deliver_one(Smtp *smtp, Parcel *parcel)
{
    Outcome *outcome = &parcel->outcome;
    g_autofree char *id = parcel_uuid(parcel, smtp->line.options.destination);
    mail_write(smtp->mail, parcel, smtp->line.options.destination, id);

    bool was_open = smtp->line.curl != NULL;
    CURLcode code = submit(smtp);
    if (was_open && may_be_worn_out(smtp, code)) {
        mail_line_close(&smtp->line);
        code = submit(smtp);
    }
    outcome->transmitted = smtp->given == smtp->mail->len;
    if (code == CURLE_OK) {
        outcome->verdict = VERDICT_ACCEPTED;
        return;
    }
    judge(smtp, code, outcome);
    if (outcome->transmitted && !smtp->refusal[0])
        line_warn_of_duplicate(&smtp->line, id);
    /* On a line that is kept, a late answer would be taken for the next mail's. */
    if (outcome->verdict != VERDICT_REJECTED)
        mail_line_close(&smtp->line);
}

static void smtp_deliver(Session *session, Parcel *const *parcels, size_t count)
{
    Smtp *smtp = (Smtp *)session;
    for (size_t i = 0; i < count; i++) {
        outcome_clear(&parcels[i]->outcome);
        deliver_one(smtp, parcels[i]);
        buffer_recycle(&smtp->mail);
    }
}

static Contact smtp_contact(Session *session)
{
    Smtp *smtp = (Smtp *)session;
    CURLcode code = open_line(smtp) ? line_only_connect(&smtp->line) : CURLE_FAILED_INIT;
    Contact contact = {code == CURLE_OK, STEP_CREDENTIALS, NULL};
    if (contact.passed) {
        contact.sentence = g_strdup("reached the mail server, which refused no login; only a "
                                    "message can show that it takes Mail From and Mail To");
    } else {
        Outcome outcome = {0};
        contact.step = judge(smtp, code, &outcome);
        contact.sentence = outcome.reason;
    }
    mail_line_close(&smtp->line);
    return contact;
}

const Transport mail_transport = {
    .name = "MAIL",
    .batch_size = 1,
    .gives_no_reply = true,
    .keys = OWN_KEYS("Mail From", "Mail To", "Mail Subject", "Mail File Name", "Mail In Body"),
    .check = smtp_check,
    .open = smtp_open,
    .deliver = smtp_deliver,
    .close = smtp_close,
    .contact = smtp_contact,
};
