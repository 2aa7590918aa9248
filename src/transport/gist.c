#include "transport/gist.h"

#include "transport/answer.h"
#include "transport/field_names.h"

static const char vocabulary[] =
    " a accepted ack action address adjustment administered administering administration after"
    " age already amount an and application are assigning at authority be been before birth"
    " blank born by cannot cdc character child city class client code coding completion contact"
    " control could count country county cpt cvx data date death default deleted detail dob does"
    " dose duplicate eligibility empty entered err error ethnic ethnicity event exist exists"
    " expiration expired facility failed family field filler financial first for format found"
    " from funding future gender given group guardian has header historical hl7 home id"
    " identifier ignored iis illogical immunization in in1 inactive incorrect indicator"
    " information informational internal invalid inventory is key kin language last legal length"
    " location loinc long lot maiden manufacturer match message middle missing mother mother's"
    " mr mrn msa msh multiple must mvx name ndc next nk1 no not npi nte null number observation"
    " obx of on or orc order ordering organization party patient patient's pd1 person phone pid"
    " postal primary processing profile protection provider pv1 qbp qpd query race rcp reason"
    " receiving record refusal registry rejected relationship required responsible route rsp rxa"
    " rxr segment sending sequence sex site source ssn state status street system table the this"
    " time to too type unable unit units unknown unrecognized unsupported user vaccination"
    " vaccine valid value version vfc vis vxu warning was will with zip";

static const struct {
    const char *segment;
    unsigned field;
    bool is_name;
} personal_fields[] = {
    {"PID", 3, false},  {"PID", 5, true},   {"PID", 6, true},   {"PID", 9, true},
    {"PID", 11, false}, {"PID", 13, false}, {"PID", 23, false}, {"NK1", 2, true},
    {"NK1", 4, false},  {"QPD", 3, false},  {"QPD", 4, true},   {"QPD", 5, true},
    {"QPD", 8, false},  {"QRD", 8, false},  {"ORC", 10, false}, {"ORC", 12, false},
    {"RXA", 10, false},
};

typedef struct {
    GHashTable *personal;
    bool has_small_word; /* so capitals mean something */
    bool starts_sentence;
    gunichar closing_quote; /* 0 outside quotes */
} Perusal;

static void *index_vocabulary(void *unused G_GNUC_UNUSED)
{
    GHashTable *words = g_hash_table_new(g_str_hash, g_str_equal);
    g_auto(GStrv) list = g_strsplit(vocabulary + 1, " ", -1);
    for (char **word = list; *word; word++)
        g_hash_table_add(words, (char *)g_intern_string(*word));
    return words;
}

static bool is_common(const char *folded)
{
    static GOnce once = G_ONCE_INIT;
    return g_hash_table_contains(g_once(&once, index_vocabulary, NULL), folded);
}

static bool is_in_word(const char *at, const char *end)
{
    return at < end &&
           (g_unichar_isalnum(g_utf8_get_char(at)) || g_unichar_ismark(g_utf8_get_char(at)));
}

/* Takes a word, such as O'Neil-Smith, or else what stands before the next one. */
static Span take(Span *rest, bool word)
{
    const char *at = rest->data, *end = at + rest->length;
    while (at < end &&
           (is_in_word(at, end) == word ||
            (word && at > rest->data && strchr("-'.@", *at) && is_in_word(at + 1, end))))
        at = g_utf8_next_char(at);
    Span taken = {rest->data, (size_t)(at - rest->data)};
    *rest = (Span){at, (size_t)(end - at)};
    return taken;
}

static char *fold(Span word)
{
    return g_utf8_strdown(word.data, (gssize)word.length);
}

static void add_words(GHashTable *words, Span text, bool is_name)
{
    for (take(&text, false); text.length > 0; take(&text, false)) {
        char *word = fold(take(&text, true));
        bool names = is_name || g_hash_table_lookup(words, word);
        g_hash_table_insert(words, word, GINT_TO_POINTER(names));
    }
}

/* Nothing says which values of a document are personal, so all are. The names of its elements,
 * attributes and members are not. */
static void add_values(GHashTable *words, Span text)
{
    while (text.length > 0) {
        Span gap = take(&text, false);
        Span word = take(&text, true);
        bool in_tag = (gap.length > 0 && word.data[-1] == '<') ||
                      (gap.length > 1 && word.data[-2] == '<' && word.data[-1] == '/');
        if (!in_tag && !span_starts_with(text, "=\"") && !span_starts_with(text, "\":"))
            add_words(words, word, true);
    }
}

GHashTable *gist_personal_words(const char *message)
{
    GHashTable *words = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    Span rest = span_of(message);
    if (!span_starts_with(rest, "MSH")) {
        add_values(words, rest);
        return words;
    }
    Hl7Delimiters delimiters = hl7_delimiters(rest);
    for (Span segment; hl7_next_segment(&rest, &segment);)
        for (size_t i = 0; i < G_N_ELEMENTS(personal_fields); i++)
            if (hl7_segment_is(segment, personal_fields[i].segment))
                add_words(words, hl7_field(segment, delimiters, personal_fields[i].field),
                          personal_fields[i].is_name);
    return words;
}

/* Such as pid-7, rxa-5.1 or hl70357. */
static bool is_reference(const char *folded)
{
    g_autofree char *start = g_strndup(folded, HL7_NAME_LENGTH);
    const char *rest = folded + strlen(start);
    return is_common(start) && rest[strspn(rest, "0123456789-.")] == '\0' &&
           strlen(rest) <= strlen("-10.1") &&
           (*rest == '-' || *rest == '.' || g_str_equal(start, "hl7"));
}

static bool is_value(const Perusal *perusal, Span word)
{
    g_autofree char *folded = fold(word);
    bool has_capital = !g_unichar_islower(g_utf8_get_char(word.data));
    bool stands_out = !perusal->starts_sentence && has_capital;
    if (word.length == 1 && (stands_out || perusal->closing_quote))
        return true;
    /* A child may be called Will Long. */
    if (word.length > 1 && has_capital && g_hash_table_lookup(perusal->personal, folded))
        return true;
    if (is_common(folded) || is_reference(folded))
        return false;
    return perusal->closing_quote || strpbrk(folded, "0123456789@") ||
           g_hash_table_contains(perusal->personal, folded) ||
           (stands_out && perusal->has_small_word);
}

static gunichar closing_of(gunichar opening)
{
    static const gunichar pairs[][2] = {{'"', '"'}, {'\'', '\''},     {'[', ']'},
                                        {'{', '}'}, {0x2018, 0x2019}, {0x201C, 0x201D}};
    for (size_t i = 0; i < G_N_ELEMENTS(pairs); i++)
        if (pairs[i][0] == opening)
            return pairs[i][1];
    return 0;
}

static void read_gap(Perusal *perusal, Span gap)
{
    for (const char *at = gap.data; at < gap.data + gap.length; at = g_utf8_next_char(at)) {
        gunichar character = g_utf8_get_char(at);
        if (!perusal->closing_quote)
            perusal->closing_quote = closing_of(character);
        else if (character == perusal->closing_quote)
            perusal->closing_quote = 0;
        perusal->starts_sentence |= character == '.';
    }
}

static bool has_small_word(Span text)
{
    for (take(&text, false); text.length > 0; take(&text, false))
        if (g_ascii_islower(*take(&text, true).data))
            return true;
    return false;
}

void gist_append(GString *out, Span remark, GHashTable *personal)
{
    Perusal perusal = {personal, has_small_word(remark), true, 0};
    for (bool follows_value = false; remark.length > 0;) {
        Span gap = take(&remark, false);
        gunichar quote_before = perusal.closing_quote;
        read_gap(&perusal, gap);
        Span word = take(&remark, true);
        /* A title or an initial ends no sentence. */
        perusal.starts_sentence &= !follows_value;
        bool value = word.length > 0 && is_value(&perusal, word);
        /* Values in a row make one gap, so that the number of a child's names does not matter. */
        if (!(value && follows_value && quote_before == perusal.closing_quote)) {
            string_append_span(out, gap);
            string_append_span(out, value ? span_of(GIST_GAP) : word);
        }
        follows_value = value;
        perusal.starts_sentence = false;
    }
}

/* Takes "PID-7: " or "PID: " off the front of a remark, and returns it without the colon. */
static Span take_location(const char **remark)
{
    Span location = {*remark, 0};
    if (!hl7_starts_with_name(span_of(*remark)))
        return location;
    const char *end = *remark + HL7_NAME_LENGTH;
    if (*end == '-')
        end += 1 + strspn(end + 1, "0123456789");
    if (g_str_has_prefix(end, ": ")) {
        location.length = (size_t)(end - *remark);
        *remark = end + strlen(": ");
    }
    return location;
}

static const char *name_of(Span location)
{
    size_t skipped = MIN(location.length, HL7_NAME_LENGTH + 1);
    return field_name((Span){location.data, HL7_NAME_LENGTH},
                      field_number((Span){location.data + skipped, location.length - skipped}));
}

static char *gist_of_remark(const char *remark, GHashTable *personal)
{
    GString *words = g_string_new(NULL);
    Span location = take_location(&remark);
    if (location.length > 0) {
        string_append_span(words, location);
        const char *name = name_of(location);
        if (name && !strcasestr(remark, name))
            g_string_append_printf(words, " (%s)", name);
        g_string_append(words, ": ");
    }
    gist_append(words, span_of(remark), personal);
    return g_string_free(words, false);
}

GStrv gists_of_remarks(const char *reason, GHashTable *personal)
{
    GStrv remarks = g_strsplit(reason, BETWEEN_REMARKS, -1);
    for (char **remark = remarks; *remark; remark++) {
        g_autofree char *whole = *remark;
        *remark = gist_of_remark(whole, personal);
    }
    return remarks;
}

static void append_without_numbers(GString *out, Span remark)
{
    while (remark.length > 0) {
        string_append_span(out, take(&remark, false));
        Span word = take(&remark, true);
        string_append_span(out, word.length > 0 && g_ascii_isdigit(*word.data) ? span_of(GIST_GAP)
                                                                               : word);
    }
}

Span gist_quotation(const char *sentence)
{
    const char *start = strchrnul(sentence, '"');
    start += *start == '"';
    const char *end = strrchr(start, '"');
    return end ? (Span){start, (size_t)(end - start)} : span_of(start);
}

void gist_append_own(GString *out, const char *sentence, GHashTable *personal)
{
    Span quoted = gist_quotation(sentence);
    append_without_numbers(out, (Span){sentence, (size_t)(quoted.data - sentence)});
    gist_append(out, quoted, personal);
    append_without_numbers(out, span_of(quoted.data + quoted.length));
}
