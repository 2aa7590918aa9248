/* PATH=VALUE and PATH+=VALUE. */
#include "transform/actions.h"
#include "transform/place.h"
#include "transform/syntax.h"

#define SECONDS_IN_A_DAY ((time_t)24 * 60 * 60)

/* Days are counted on the calendar, since not all of them have 24 hours. */
static Span write_time(Run *run, const Piece *piece, Wording wording)
{
    struct tm local;
    localtime_r(&run->now, &local);
    if (piece->days_ahead) {
        time_t shifted = run->now + local.tm_gmtoff + piece->days_ahead * SECONDS_IN_A_DAY;
        gmtime_r(&shifted, &local);
    }
    char text[sizeof "YYYYMMDDHHMMSS+HHMM"];
    size_t length = strftime(text, sizeof text, "%Y%m%d%H%M%S%z", &local);
    Span kept = editor_keep(&run->editor, (Span){text, MIN(length, piece->length)});
    return editor_adopt(&run->editor, kept, wording);
}

static bool reads_the_target(const Piece *piece, const Path *target)
{
    return piece->kind == PIECE_COPY && path_is_bare(&piece->source) &&
           g_str_equal(piece->source.segment.name, target->segment.name);
}

static Span resolve(Run *run, const Piece *piece, Wording wording)
{
    Editor *editor = &run->editor;
    const Destination *destination = run->destination;
    switch (piece->kind) {
    case PIECE_COPY:
        return place_copy(editor, place_segment(editor, editor_all(editor), &piece->source),
                          &piece->source);
    case PIECE_USER_ID:
        return editor_adopt(editor, span_of(destination->user_id), wording);
    case PIECE_PASSWORD:
        return editor_adopt(editor, span_of(destination->password), wording);
    case PIECE_FACILITY_ID:
        return editor_adopt(editor, span_of(destination->facility_id), wording);
    case PIECE_OTHER_ID:
        return editor_adopt(editor, span_of(destination->other_id), wording);
    case PIECE_FILE_NAME:
        return editor_adopt(editor, span_of(run->file_name), WORDING_ONE_FIELD);
    case PIECE_CONTROL_ID:
        return run->control_id;
    case PIECE_TIME:
        return write_time(run, piece, wording);
    case PIECE_TEXT:
        break;
    }
    return editor_adopt(editor, span_of(piece->text), wording);
}

/* Done before anything is written, so that copies see the message as it stood before the rule, and
 * once however many targets there are. */
static void resolve_pieces(Run *run, const Rule *rule, Wording wording)
{
    const GArray *pieces = rule->value.pieces;
    if (run->pieces->len < pieces->len)
        g_array_set_size(run->pieces, pieces->len);
    for (unsigned i = 0; i < pieces->len; i++) {
        const Piece *piece = &g_array_index(pieces, Piece, i);
        if (run->masks_password &&
            value_piece_is_password(&rule->value, piece, run->destination->password))
            g_array_index(run->pieces, Span, i) = span_of(PASSWORD_MARK);
        else if (!reads_the_target(piece, &rule->path))
            g_array_index(run->pieces, Span, i) = resolve(run, piece, wording);
    }
}

static void write_pieces(Run *run, const Rule *rule, Span segment, unsigned start, unsigned end)
{
    for (unsigned i = start; i < end && run->value->len <= run->editor.max_size; i++) {
        const Piece *piece = &g_array_index(rule->value.pieces, Piece, i);
        string_append_span(run->value, reads_the_target(piece, &rule->path)
                                           ? place_copy(&run->editor, segment, &piece->source)
                                           : g_array_index(run->pieces, Span, i));
    }
}

static void write_mapped(Run *run, const Rule *rule, Span segment, Span old)
{
    const Choice *chosen = NULL;
    for (unsigned i = 0; i < rule->value.choices->len; i++) {
        const Choice *choice = &g_array_index(rule->value.choices, Choice, i);
        if (choice->is_default) {
            chosen = chosen ? chosen : choice;
        } else if (span_equal_caseless(g_array_index(run->pieces, Span, choice->key), old)) {
            chosen = choice;
            break;
        }
    }
    if (chosen)
        write_pieces(run, rule, segment, chosen->key + 1, chosen->end);
    else
        string_append_span(run->value, old);
}

/* Returns how many there were. */
static size_t write_first_characters(GString *out, Span text, size_t most)
{
    size_t count = 0;
    size_t length = 0;
    for (; length < text.length && count < most; count++)
        length += (size_t)g_utf8_skip[(unsigned char)text.data[length]];
    string_append_span(out, (Span){text.data, MIN(length, text.length)});
    return count;
}

static void write_padded(GString *out, Span digits, size_t width)
{
    for (size_t count = write_first_characters(out, digits, width); count < width; count++)
        g_string_append_c(out, '0');
}

static Span take_until(Span *rest, char one, char other)
{
    Span taken = {rest->data, 0};
    while (taken.length < rest->length && taken.data[taken.length] != one &&
           taken.data[taken.length] != other)
        taken.length++;
    *rest = span_from(*rest, taken.length);
    return taken;
}

static void write_webiz_time(GString *out, Span old)
{
    if (!old.length)
        return;
    Span local = take_until(&old, '+', '-');
    write_padded(out, take_until(&local, '.', '.'), strlen("YYYYMMDDHHMMSS"));
    take_char(&local, '.');
    write_padded(out, local, strlen("SSSS"));
    bool is_east = take_char(&old, '+');
    take_char(&old, '-');
    g_string_append_c(out, is_east ? '+' : '-');
    write_padded(out, old, strlen("HHMM"));
}

static void write_value(Run *run, const Rule *rule, Span segment, Span old)
{
    const Value *value = &rule->value;
    if (value->kind == VALUE_PIECES)
        write_pieces(run, rule, segment, 0, value->pieces->len);
    else if (value->kind == VALUE_TRUNC)
        write_first_characters(run->value, old, value->length);
    else if (run->masks_password && memchr(old.data, *PASSWORD_MARK, old.length))
        g_string_append(run->value, PASSWORD_MARK);
    else if (value->kind == VALUE_MAP)
        write_mapped(run, rule, segment, old);
    else
        write_webiz_time(run->value, old);
}

static void assign(Run *run, const Rule *rule, size_t index)
{
    Span segment = editor_segment(&run->editor, index);
    Place place = place_of_target(&run->editor, segment, &rule->path);
    g_string_truncate(run->value, 0);
    if (rule->appends)
        string_append_span(run->value, place.text);
    write_value(run, rule, segment, place.text);
    place_assign(&run->editor, index, &rule->path, place, span_of_string(run->value));
}

/* Follows the targets through the message, so that each dose is judged once. */
typedef struct {
    DoseGroup group;
    DoseKind in_group;
    DoseKind outside;
} DoseWalk;

static DoseKind dose_at(const Editor *editor, DoseWalk *walk, size_t index)
{
    while (index >= walk->group.range.end && dose_group_next(editor, &walk->group))
        walk->in_group = dose_kind(editor, walk->group.rxa);
    return index >= walk->group.range.start ? walk->in_group : walk->outside;
}

void action_assign(Run *run, const Rule *rule)
{
    Editor *editor = &run->editor;
    const Path *target = &rule->path;
    bool sets_delimiters = target->field == 2 && g_str_equal(target->segment.name, "MSH");
    resolve_pieces(run, rule, sets_delimiters ? WORDING_VERBATIM : WORDING_HL7);

    unsigned doses = rule->conditions.doses;
    DoseWalk walk = {0};
    if (doses)
        walk.outside = dose_kind(editor, editor_find(editor, editor_all(editor), "RXA"));

    Range rest = place_segments(editor, editor_all(editor), target);
    for (size_t index;
         !editor->trouble && editor_next(editor, &rest, target->segment.name, &index);)
        if (!doses || doses & dose_at(editor, &walk, index))
            assign(run, rule, index);

    if (sets_delimiters)
        editor->delimiters = hl7_delimiters(editor_find(editor, editor_all(editor), "MSH"));
}
