#include "cli/init_interview.h"

#include "cli/init_ask.h"
#include "config/words.h"
#include "transport/transport.h"

#include <stdio.h>

#define GAVE_UP "the input ended, so nothing was made"

static bool is_type(Span answer)
{
    size_t index;
    if (words_find(transport_name_at, answer, &index))
        return true;
    g_autofree char *help = span_is(answer, "?")
                                ? words_join(transport_name_at)
                                : words_describe_unknown(transport_name_at, "type", answer);
    (void)fprintf(stderr, "  %s\n", help);
    return false;
}

static bool is_address(Span answer)
{
    if (memmem(answer.data, answer.length, "://", strlen("://")))
        return true;
    (void)fputs("  give the whole address, such as https://iis.example/soap\n", stderr);
    return false;
}

typedef struct {
    const char *key;
    const char *hint;
    const char *fallback;
    bool (*accepts)(Span answer); /* says why not; NULL takes anything */
} Question;

static bool put_question(Form *form, const Question *question, GError **error)
{
    g_autoptr(GString) prompt = g_string_new(NULL);
    g_string_printf(prompt, "%s (%s)", question->key, question->hint);
    if (question->fallback) {
        text_append_printable(g_string_append(prompt, " ["), span_of(question->fallback));
        g_string_append_c(prompt, ']');
    }
    while (!form_has(form, question->key)) {
        g_autoptr(Secret) typed = ask(prompt->str);
        if (!typed)
            return fail(error, GAVE_UP);
        Span answer = plain_text_trim(span_of(typed));
        if (answer.length == 0)
            answer = span_of(question->fallback);
        g_autoptr(Secret) value = span_dup(answer);
        if ((!question->accepts || question->accepts(answer)) &&
            !form_set(form, question->key, value, error))
            return false;
    }
    return true;
}

bool interview_for_keys(Form *form, const char *label, GError **error)
{
    const Question questions[] = {
        {"Label", "a name for the logs", label, NULL},
        {"Type", "? lists them", "SOAP", is_type},
        {"URL", "the registry's address", NULL, is_address},
        {"Facility Id", "Enter for none", NULL, NULL},
        {"User Id", "Enter for none", NULL, NULL},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(questions); i++)
        if (!put_question(form, &questions[i], error))
            return false;
    return true;
}

Secret *interview_for_password(GError **error)
{
    Secret *password = ask_unseen("Password (not shown; Enter for none)");
    if (!password)
        fail(error, GAVE_UP);
    return password;
}
