#include "transform/value.h"

#include "transform/syntax.h"

#define TEST_ONLY "only the Java SMM's test tool has, and that must not touch real records"

#define DATE(days)                                                                                 \
    {                                                                                              \
        PIECE_TIME, .days_ahead = (days), .length = sizeof "YYYYMMDD" - 1                          \
    }

static const struct {
    const char *name;
    bool capitals_only;
    Piece piece;
} tokens[] = {
    {"USERID", true, {.kind = PIECE_USER_ID}},
    {"PASSWORD", true, {.kind = PIECE_PASSWORD}},
    {"FACILITYID", true, {.kind = PIECE_FACILITY_ID}},
    {"OTHERID", true, {.kind = PIECE_OTHER_ID}},
    {"FILENAME", true, {.kind = PIECE_FILE_NAME}},
    {"CONTROL_ID", false, {.kind = PIECE_CONTROL_ID}},
    {"NOW", false, {PIECE_TIME, .length = sizeof "YYYYMMDDHHMMSS+HHMM" - 1}},
    {"NOW_NO_TIMEZONE", false, {PIECE_TIME, .length = sizeof "YYYYMMDDHHMMSS" - 1}},
    {"TODAY", false, DATE(0)},
    {"TOMORROW", false, DATE(1)},
    {"YESTERDAY", false, DATE(-1)},
    {"DAY_BEFORE_YESTERDAY", false, DATE(-2)},
    {"THREE_DAYS_AGO", false, DATE(-3)},
};

/* Several of these would pass for the name of a segment. */
#define TEST_TOKENS                                                                                \
    "BOY* GIRL* ALIAS_* LAST LAST_DIFFERENT SUFFIX GENDER FATHER MOTHER* DOB BIRTH_MULTIPLE "      \
    "BIRTH_ORDER MRN SSN MEDICAID WIC RACE* ETHNICITY* LANGUAGE* VFC* STREET* CITY STATE ZIP "     \
    "PHONE* EMAIL VAC?_* COMBO_* ENTERED_BY_* ORDERED_BY_* ADMIN* RESPONSIBLE_ORG_* FUTURE "       \
    "LONG_TIME_FROM_NOW *::*"

static bool check_not_for_tests(Span token, GError **error)
{
    g_autofree char *name = span_dup(token);
    for (Span rest = span_of(TEST_TOKENS); rest.length;) {
        g_autofree char *pattern = span_dup(take_word(&rest));
        if (g_pattern_match_simple(pattern, name))
            return fail(error, "[%s] is a token that " TEST_ONLY "; remove the rule", pattern);
    }
    return true;
}

static bool parse_token(Span name, Piece *piece, GError **error)
{
    if (span_equal_caseless(name, span_of("SPACE"))) {
        *piece = (Piece){.kind = PIECE_TEXT, .text = g_strdup(" ")};
        return true;
    }
    for (size_t i = 0; i < G_N_ELEMENTS(tokens); i++) {
        if (!span_equal_caseless(name, span_of(tokens[i].name)))
            continue;
        *piece = tokens[i].piece;
        return !tokens[i].capitals_only || span_is(name, tokens[i].name) ||
               fail(error, "write [%s] in capitals", tokens[i].name);
    }
    if (!check_not_for_tests(name, error))
        return false;
    if (!hl7_starts_with_name(name) ||
        (name.length > HL7_NAME_LENGTH && g_ascii_isalnum(name.data[HL7_NAME_LENGTH])) ||
        memchr(name.data, ' ', name.length))
        return fail(error, "the value has something in [ ] that is neither a token such as "
                           "[USERID] nor a path such as [PID-3]; MAP, TRUNC and MODIFY must be "
                           "the whole value");
    *piece = (Piece){.kind = PIECE_COPY};
    return path_parse_source(name, &piece->source, error);
}

static bool take_piece(Span *rest, Piece *piece, GError **error)
{
    bool is_token = take_char(rest, '[');
    const char *end = memchr(rest->data, is_token ? ']' : '[', rest->length);
    Span text = {rest->data, end ? (size_t)(end - rest->data) : rest->length};
    *rest = span_from(*rest, text.length);
    if (is_token)
        return take_char(rest, ']') ? parse_token(text, piece, error)
                                    : fail(error, "the value has a [ that is not closed; add a ]");
    *piece = (Piece){.kind = PIECE_TEXT, .text = span_dup(text)};
    return true;
}

static bool add_pieces(Value *value, Span text, GError **error)
{
    while (text.length) {
        Piece piece;
        if (!take_piece(&text, &piece, error))
            return false;
        g_array_append_val(value->pieces, piece);
    }
    return true;
}

/* NULL if it is not well formed. */
static char *take_result(Span *rest)
{
    *rest = span_trim(*rest);
    if (span_starts_with(*rest, "'"))
        return take_quoted(rest);
    const char *comma = memchr(rest->data, ',', rest->length);
    Span result = {rest->data, comma ? (size_t)(comma - rest->data) : rest->length};
    *rest = span_from(*rest, result.length);
    bool lacks_comma = memmem(result.data, result.length, "=>", strlen("=>"));
    return lacks_comma ? NULL : span_dup(span_trim(result));
}

static bool take_default(Span *rest)
{
    Span word = {rest->data, MIN(rest->length, strlen("default"))};
    *rest = span_trim(span_from(*rest, word.length));
    return is_phrase(word, "default");
}

static bool parse_map(Span rest, Value *value, GError **error)
{
    do {
        rest = span_trim(rest);
        g_autofree char *key = take_quoted(&rest);
        bool has_key =
            (key || take_default(&rest)) && take_char(&rest, '=') && take_char(&rest, '>');
        g_autofree char *result = has_key ? take_result(&rest) : NULL;
        if (!result || (rest.length && rest.data[0] != ','))
            return fail(error, "the MAP is not well formed; write it like "
                               "[MAP 'a'=>'x', ''=>'y', default=>'z']");
        Choice choice = {.is_default = !key, .key = value->pieces->len};
        Piece piece = {.kind = PIECE_TEXT, .text = g_steal_pointer(&key)};
        g_array_append_val(value->pieces, piece);
        if (!add_pieces(value, span_of(result), error))
            return false;
        choice.end = value->pieces->len;
        g_array_append_val(value->choices, choice);
    } while (take_char(&rest, ','));
    return true;
}

/* If all of `text` is [NAME arguments], gives the arguments. */
static bool is_call(Span text, const char *name, Span *arguments)
{
    size_t length = strlen(name);
    if (!take_char(&text, '[') || text.length <= length || text.data[text.length - 1] != ']' ||
        !is_phrase((Span){text.data, length}, name) || !strchr(" \t']", text.data[length]))
        return false;
    *arguments = span_trim((Span){text.data + length, text.length - length - 1});
    return true;
}

static bool parse_text(Span text, Value *value, GError **error)
{
    Span arguments;
    if (is_call(text, "MAP", &arguments)) {
        value->kind = VALUE_MAP;
        return parse_map(arguments, value, error);
    }
    if (is_call(text, "TRUNC", &arguments)) {
        value->kind = VALUE_TRUNC;
        return (take_number(&arguments, &value->length) && !arguments.length) ||
               fail(error, "TRUNC takes one number and nothing else, as in [TRUNC 20]");
    }
    if (is_call(text, "MODIFY", &arguments)) {
        value->kind = VALUE_WEBIZ_TIME;
        return is_phrase(arguments, "dtm for webiz") ||
               fail(error, "the only MODIFY is [MODIFY dtm for webiz]");
    }
    unsigned percent;
    Span rest = text;
    if (take_char(&rest, '~') && take_number(&rest, &percent) && take_char(&rest, '%'))
        return fail(error, "~NN%% is a random choice, which " TEST_ONLY "; remove the rule");
    return add_pieces(value, text, error);
}

static bool copies_a_segment(const Value *value)
{
    for (unsigned i = 0; i < value->pieces->len; i++) {
        const Piece *piece = &g_array_index(value->pieces, Piece, i);
        if (piece->kind == PIECE_COPY && !piece->source.field)
            return true;
    }
    return false;
}

static void clear_piece(void *piece)
{
    g_free(((Piece *)piece)->text);
}

bool value_parse(Span text, const Path *target, Value *value, GError **error)
{
    *value = (Value){.pieces = g_array_new(false, false, sizeof(Piece)),
                     .choices = g_array_new(false, false, sizeof(Choice))};
    g_array_set_clear_func(value->pieces, clear_piece);
    if (!parse_text(text, value, error))
        return false;

    if (copies_a_segment(value))
        return (!target->field && value->kind == VALUE_PIECES && value->pieces->len == 1) ||
               fail(error, "a whole segment can only be copied to a whole segment, as in "
                           "ZPI=[PID]; name a field, as in [PID-3]");
    return target->field || span_starts_with(text, "|") ||
           fail(error, "a whole segment's value must start with | or be a copy of a segment; "
                       "name a field, or write it like PV1=|1|O");
}

void value_clear(Value *value)
{
    g_clear_pointer(&value->pieces, g_array_unref);
    g_clear_pointer(&value->choices, g_array_unref);
}

bool value_piece_is_password(const Value *value, const Piece *piece, const char *password)
{
    return piece->kind == PIECE_PASSWORD ||
           (value->kind == VALUE_PIECES && piece->kind == PIECE_TEXT &&
            g_str_equal(piece->text, password));
}

bool value_uses_password(const Value *value, const char *password)
{
    for (unsigned i = 0; value->pieces && i < value->pieces->len; i++)
        if (value_piece_is_password(value, &g_array_index(value->pieces, Piece, i), password))
            return true;
    return false;
}
