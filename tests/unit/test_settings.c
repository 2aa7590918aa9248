#include "config/blocks.h"
#include "config/fields.h"
#include "util/clock.h"
#include "util/fs.h"

#include "unit.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define CONFIG "clinic/" SETTINGS_NAME
#define GOOD "Label: IIS\nType: SOAP\nURL: https://iis.example/soap\n"
#define STRANGER 54321

/* Gives a file new content in place, and makes the test's folder the current one. */
static void put(const char *name, const char *content, gssize length)
{
    unit_write(name, content, length);
    ck_assert_int_eq(chdir(unit_folder()), 0);
    ck_assert_int_eq(truncate(name, length < 0 ? (off_t)strlen(content) : length), 0);
}

static void write_config(const char *text)
{
    put(CONFIG, text, -1);
}

static Settings *load(void)
{
    g_autofree char *folder = g_build_filename(unit_folder(), "clinic", NULL);
    return settings_load(folder);
}

static Settings *load_text(const char *text)
{
    write_config(text);
    return load();
}

/* NULL expects none. */
static void expect_one(const GPtrArray *findings, const char *part)
{
    const char *first = findings->len > 0 ? findings->pdata[0] : "none";
    ck_assert_msg(findings->len == (part ? 1 : 0) && (!part || strstr(first, part)),
                  "expected %s, got %u: %s", part ? part : "none", findings->len, first);
    ck_assert_ptr_null(strstr(first, "secret"));
}

static void expect_fault(const char *part)
{
    g_autoptr(Settings) settings = load();
    expect_one(settings->faults, part);
    ck_assert(!settings_outdated(settings));
}

static const Destination *sender(const Settings *settings)
{
    expect_one(settings->faults, NULL);
    expect_one(settings->warnings, NULL);
    ck_assert_uint_eq(settings->destinations->len, 1);
    return settings->destinations->pdata[0];
}

static void expect_password(const char *password)
{
    g_autoptr(Settings) settings = load();
    ck_assert_str_eq(sender(settings)->password, password);
}

static bool can_act_as_stranger(void)
{
    if (geteuid() != 0)
        g_print("skipped: only root can make another user's files\n");
    return geteuid() == 0;
}

TEST(defaults_fill_the_gaps)
{
    g_autoptr(Settings) settings = load_text(GOOD "Timeout:\n");
    ck_assert_int_eq(sender(settings)->timeout, 120 * SECOND);
    ck_assert(sender(settings)->match_control_id);
    ck_assert_str_eq(sender(settings)->ca_file, "");
    ck_assert_ptr_eq(settings->format, formats[0]);
    ck_assert_str_eq(settings->charset, "UTF-8");
    ck_assert_uint_eq(settings->max_message_size, 16 << 20);
    ck_assert_int_eq(settings->settle_time, SETTLE_TIME_UNSET);
    ck_assert_uint_eq(settings->retry_schedule->len, 13);
    ck_assert_uint_eq(settings->concurrency, 1);
}

TEST(keys_reach_their_fields_and_the_last_wins)
{
    g_autoptr(Settings) settings = load_text(
        "-----\nConnection\n" GOOD "type: soap\nuser id : u\nPassword: x # y\nFacility Id: a:b\n"
        "Timeout: junk\nTimeout: 5 s\nMatch Control Id: No\nSettle Time: 0\nFormat: hl7\n"
        "Charset: windows-1252\nMax Message Size: 2KB\nRetry Schedule: 1s\nAck Type: default\n"
        "Transfer Type: MANUAL\nOther Id: o\nEnable Time Start:\nDisable Certificate Check: false\n"
        "Custom Transformations:\nScenario Transform for A: B\n + PID-5=x\n"
        "Test Case Transform for C\n + PID-6=x\n");
    const Destination *to = sender(settings);
    ck_assert_str_eq(to->transport->name, "SOAP");
    ck_assert_str_eq(to->user_id, "u");
    ck_assert_str_eq(to->password, "x # y");
    ck_assert_str_eq(to->facility_id, "a:b");
    ck_assert_int_eq(to->timeout, 5 * SECOND);
    ck_assert(!to->match_control_id);
    ck_assert_int_eq(settings->settle_time, 0);
    ck_assert_str_eq(settings->charset, "windows-1252");
    ck_assert_uint_eq(settings->max_message_size, 2048);
    ck_assert_uint_eq(settings->retry_schedule->len, 1);
}

TEST(the_file_is_read_however_it_is_saved)
{
    const char *texts[] = {
        "\xEF\xBB\xBF" GOOD "Password: p\xC3\xA0",
        "Label: A\rType: SOAP\r\r\nURL: https://h/\r\nPassword: p\xC3\xA0\r\n\x1A",
        GOOD "\xC2\xA0User\xC2\xA0 Id\t: u\n\tPassword :\xC2\xA0p\xC3\xA0\xC2\xA0\t\n",
        GOOD "Label: Cl\xEDnica\nPassword:\xA0p\xC3\xA0\n",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) {
        write_config(texts[i]);
        expect_password("p\xC3\xA0");
    }
    size_t length;
    g_autofree char *wide = g_convert(texts[0], -1, "UTF-16BE", "UTF-8", NULL, &length, NULL);
    put(CONFIG, wide, (gssize)length);
    expect_password("p\xC3\xA0");
    put(CONFIG, wide + 2, (gssize)length - 2);
    expect_fault("NUL bytes");
}

TEST(faults_name_the_line_and_the_cause)
{
    const char *cases[][2] = {
        {"# nothing\n", ":1: the file describes no connection"},
        {"{\\rtf1 " GOOD, "save it as plain text"},
        {"\nConnection\nLabel: A\nConnection\n" GOOD, ":2: this block has no Type"},
        {"Label: A\nPurpose: QueryType: SOAP\n", ":2: this block has no Type; give"},
        {GOOD "Type: secret\n", ":4: Type must be one of: SOAP"},
        {GOOD "Format: secret\n", ":4: Format must be one of: HL7"},
        {GOOD "URL: ftp://u:secret@h/\n", ":4: "},
        {GOOD "Password = secret:1\n", ":4: a key ends with a colon"},
        {GOOD "Password: secret\xE9\n", ":4: Password holds a character that is not in UTF-8"},
        {GOOD "Password: PASSWORD_HIDDEN_BY_SMM|secret\n", ":4: Password starts with"},
        {GOOD "Password File: secret\n", ":4: Password File cannot be opened: No such file"},
        {GOOD "CA File: .\n", ":4: CA File names \".\", which is not a regular file"},
        {GOOD "Timeout: 0\n", ":4: Timeout must be from"},
        {GOOD "Charset: Latin\"1\n", ":4: Charset must be"},
        {GOOD "Charset: UTF-16\n", ":4: Charset must be"},
        {GOOD "Charset: UTF-8//IGNORE\n", ":4: Charset must be"},
        {GOOD "Ack Type: secret\n", ":4: Ack Type must be"},
        {GOOD "Transfer Type:\n", ":4: Transfer Type must be one of"},
        {GOOD "+ MSH-8=secret\n", ":4: this + line is in no list"},
        {GOOD "Cause Issues:\nCustom Transfomations:\n\n# a\n+ a\n", ":8: this + line follows"},
        {GOOD "Cause Issues:\nCustom Transformations\n+ a\n", ":6: this + line follows"},
        {GOOD "Custom Transformations:\nOther Id: o\n+ secret\n", ":6: Custom Transformations has"},
        {"Label: A\nSource: MLLP\n", ":2: Source: MLLP needs a line such as"},
        {GOOD "Connection\nRXA Filter Facility Id: 1\n", ":4: this block has no Type"},
        {GOOD "connection agreed in May\nCustom Transformations:\n+ MSH-4=A\n", ":4: this line st"},
        {GOOD "Connection 2\nCharset: ASCII\n", ":5: Charset is for the whole folder"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        write_config(cases[i][0]);
        expect_fault(cases[i][1]);
    }
}

TEST(warnings_name_the_nearest_key_and_no_value)
{
    const char *cases[][2] = {
        {GOOD "Pasword: secret\n", ":4: this line is ignored: unknown key \"Pasword\"; the nearest "
                                   "known key is \"Password\""},
        {GOOD "User: secret\n", "is \"User Id\""},
        {GOOD "Username: secret\n", "is \"User Id\""},
        {GOOD "mysecret:123\n", ":4: this line is ignored: unknown key; "},
        {GOOD "\x1B[31mUser Id: secret\n", "is \"User Id\""},
        {GOOD "\xE2\x80\xA2 User Id: secret\n", "is \"User Id\""},
        {GOOD "Password secret\n", "start it with \"Password:\""},
        {GOOD "Connection Timeout: 5s\n", ":4: this is no key"},
        {GOOD "Connection\nLabel: B\n", ":4: this block has no Type"},
        {GOOD "Connection\n" GOOD, ":4: this block is not used"},
        {GOOD "# Note: a\n; URL: b\nAsk the help desk first.\n", NULL},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Settings) settings = load_text(cases[i][0]);
        expect_one(settings->faults, NULL);
        expect_one(settings->warnings, cases[i][1]);
    }
}

TEST(unknown_keys_are_told_from_other_warnings)
{
    g_autoptr(Settings) settings = load_text(GOOD "Strip XML: no\nTimeuot: 5s\nConnection 2: B\n");
    ck_assert_uint_eq(settings->warnings->len, 2);
    expect_one(settings->unknown_keys, ":5: this line is ignored");
}

TEST(each_member_of_the_filter_starts_from_the_defaults)
{
    g_autoptr(Settings) settings =
        load_text(GOOD "RXA Filter Facility Id: Ab\nOther Id: o\nDestination Id: d\nTimeout: 1s\n"
                       "Authentication Method: header\nSet FieldName MESSAGEDATA: m\nStrip XML:\n"
                       "Ack Type: WEBIZ\nCause Issues:\nCustom Transformations:\n"
                       "Connection\n" GOOD "RXA Filter Facility Id: C\n+ MSH-4=C\n");
    expect_one(settings->faults, NULL);
    ck_assert_uint_eq(settings->destinations->len, 2);
    const Destination *first = settings->destinations->pdata[0];
    const Destination *second = settings->destinations->pdata[1];
    ck_assert_str_eq(first->name, "ab");
    ck_assert_str_eq(first->destination_id, "d");
    ck_assert_str_eq(first->post.message_name, "m");
    ck_assert(first->post.authentication == AUTHENTICATION_HEADER && first->post.strip_xml);
    ck_assert_str_eq(second->other_id, "");
    ck_assert_str_eq(second->post.message_name, "MESSAGEDATA");
    ck_assert(second->post.authentication == AUTHENTICATION_FORM && !second->post.strip_xml);
    ck_assert_int_eq(second->timeout, 120 * SECOND);
    ck_assert_ptr_ne(first->ack_type, second->ack_type);
    ck_assert(!first->rules && second->rules);
}

TEST(a_password_file_loses_only_its_mark_and_one_line_end)
{
    write_config(GOOD "Password:\nPassword File: \"my pw\"\n");
    put("clinic/my pw", "\xEF\xBB\xBF p w \r\n", -1);
    expect_password(" p w ");
    put("clinic/my pw", "secret\n\n", -1);
    expect_fault("second line");
    put("clinic/my pw", "\n", -1);
    expect_fault("empty");
    put("clinic/my pw", "secret", -1);
    write_config(GOOD "Password: secret\nPassword File: my pw\n");
    expect_fault(":5: Password File and Password are both set");
}

TEST(wrong_files_are_refused_briefly)
{
    g_autoptr(GString) text = g_string_new(GOOD);
    while (text->len < PLAIN_TEXT_LIMIT - 10)
        g_string_append(text, "Odd: 1\n");
    g_autoptr(Settings) noisy = load_text(text->str);
    ck_assert_uint_eq(noisy->warnings->len, 21);

    ck_assert_int_eq(truncate(CONFIG, PLAIN_TEXT_LIMIT + 1), 0);
    expect_fault("over the limit of 1 MB");
    ck_assert(unlink(CONFIG) == 0 && mkfifo(CONFIG, 0600) == 0);
    expect_fault("not a regular file");
    ck_assert(unlink(CONFIG) == 0 && symlink(SETTINGS_NAME, CONFIG) == 0);
    expect_fault("symbolic links");
    g_autoptr(Settings) unread = load();
    ck_assert_ptr_null(unread->format);
}

TEST(a_config_that_others_can_write_stays_inside_its_folder)
{
    put("clinic2/pw", "outer", -1);
    put("clinic/keys/pw", "inner", -1);
    g_autofree char *absolute = g_build_filename(unit_folder(), "clinic2/pw", NULL);
    write_config("");
    ck_assert_int_eq(symlink("../clinic2", "clinic/link"), 0);
    const char *ways_out[] = {absolute, "../clinic2/pw", "link/pw", "keys/../../clinic2/pw"};
    for (size_t i = 0; i < G_N_ELEMENTS(ways_out); i++) {
        g_autofree char *text = g_strconcat(GOOD "Password File: ", ways_out[i], NULL);
        write_config(text);
        ck_assert_int_eq(chmod(CONFIG, 0640), 0);
        expect_password("outer");
        ck_assert_int_eq(chmod(CONFIG, 0646), 0);
        expect_fault("is outside the connection's folder");
    }
    write_config(GOOD "Password File: ../missing");
    expect_fault("is outside the connection's folder");
    write_config(GOOD "Password File: link/../clinic/keys/pw");
    expect_password("inner");
}

TEST(a_key_store_is_under_the_same_rule)
{
    put("theirs.jks", "secret", -1);
    write_config(GOOD);
    ck_assert(chmod(CONFIG, 0646) == 0 && symlink("../theirs.jks", "clinic/smm.jks") == 0);
    expect_fault("smm.jks is outside the connection's folder");
}

TEST(a_stranger_gains_nothing_by_ownership_group_or_symlink)
{
    if (!can_act_as_stranger())
        return;
    put("pw", "outer", -1);
    write_config(GOOD "Password File: ../pw");
    ck_assert_int_eq(chmod(CONFIG, 0660), 0);
    expect_password("outer");
    ck_assert_int_eq(chmod("clinic", 0777), 0);
    expect_fault("other users can change");
    ck_assert(chown(CONFIG, 0, STRANGER) == 0 && chmod(CONFIG, 0664) == 0);
    expect_fault("other users can change");
    ck_assert(chown(CONFIG, STRANGER, 0) == 0 && chmod(CONFIG, 0640) == 0);
    expect_fault("other users can change");

    ck_assert_int_eq(chown(CONFIG, 0, 0), 0);
    write_config(GOOD "Password File: pw");
    ck_assert(rename(CONFIG, "real") == 0 && symlink("../real", CONFIG) == 0);
    ck_assert_int_eq(symlink("../pw", "clinic/pw"), 0);
    expect_password("outer");
    ck_assert_int_eq(lchown("clinic/pw", STRANGER, 0), 0);
    expect_fault(":4: Password File leads outside");
    ck_assert_int_eq(lchown(CONFIG, STRANGER, 0), 0);
    expect_fault(":1: the file leads outside");
}

TEST(a_hard_link_is_refused_where_others_could_have_made_it)
{
    write_config(GOOD);
    ck_assert_int_eq(link(CONFIG, "other"), 0);
    expect_fault(NULL);
    ck_assert_int_eq(chmod("clinic", 0777), 0);
    expect_fault("hard link");
}

TEST(a_faulty_certificate_is_called_by_its_name)
{
    put("clinic/me.pem", "secret", -1);
    write_config(GOOD "Client Certificate: me.pem\n");
    expect_fault(":4: Client Certificate me.pem holds no");
}

TEST(files_that_come_and_go_outdate_the_settings)
{
    g_autoptr(Settings) lacking = load_text(GOOD "Password File: pw\n");
    put("clinic/pw", "a", -1);
    ck_assert(settings_outdated(lacking));

    g_autoptr(Settings) whole = load();
    put("clinic/request/a.hl7", "", -1);
    ck_assert(!settings_outdated(whole));
    put("clinic/smm.jks", "", -1);
    ck_assert(settings_outdated(whole));
    expect_fault(":1: the key store smm.jks is empty");

    g_autoptr(Settings) refused = load();
    ck_assert_int_eq(unlink("clinic/smm.jks"), 0);
    ck_assert(settings_outdated(refused));
}

/* Only the first write through a mapping moves the file's times. */
TEST(a_change_that_leaves_the_stamp_alone_is_still_seen)
{
    write_config(GOOD);
    AUTO_CLOSE int fd = open(CONFIG, O_RDWR | O_CLOEXEC);
    volatile char *text = mmap(NULL, strlen(GOOD), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    text[strlen("Label: ")] = 'A';
    g_autoptr(Settings) settings = load();
    ck_assert(!settings_outdated(settings));
    text[strlen("Label: ")] = 'B';
    ck_assert(settings_outdated(settings));
}

TEST(settings_are_young_while_a_writer_has_them_open)
{
    write_config(GOOD);
    int fd = open(CONFIG, O_WRONLY | O_CLOEXEC);
    bool can_tell = fs_is_local(fd);
    g_autoptr(Settings) half_saved = load();
    fs_close(&fd);
    ck_assert_int_eq(settings_age(half_saved) == 0, can_tell);
    ck_assert_int_eq(settings_outdated(half_saved), can_tell);

    const struct timespec far_ahead[] = {{.tv_sec = INT32_MAX}, {.tv_sec = INT32_MAX}};
    ck_assert_int_eq(utimensat(AT_FDCWD, CONFIG, far_ahead, 0), 0);
    g_autoptr(Settings) saved = load();
    g_usleep(20 * MILLISECOND);
    ck_assert_int_ge(settings_age(saved), 20 * MILLISECOND);
    ck_assert_int_lt(settings_age(saved), HOUR);
}

TEST(the_folder_to_copy_lacks_only_its_url)
{
    g_autofree char *text = NULL;
    ck_assert(g_file_get_contents(SOURCE_FOLDER "/spool-layout/" SETTINGS_NAME, &text, NULL, NULL));
    write_config(text);
    expect_fault("URL");
    g_autofree char *filled = g_strconcat(text, "URL: https://h/\nPassword: p\n", NULL);
    write_config(filled);
    expect_password("p");
}

static void expect_manual_entry(const char *page, const Key *key)
{
    g_autofree char *heading = g_strdup_printf(".It Ic %s\n", key->name);
    const char *start = strstr(page, heading);
    ck_assert_msg(start, "the manual page has no entry for %s", key->name);
    const char *next = strstr(start + 1, ".It Ic ");
    g_autofree char *entry = g_strndup(start, next ? (size_t)(next - start) : strlen(start));
    g_autofree char *fallback =
        g_strconcat("\nDefault: ", key->fallback, "\n", NULL); /* ends early without one */
    const char *example = strstr(entry, "\nExample:\n");
    ck_assert_msg(strstr(entry, fallback), "%s lacks its default", key->name);
    ck_assert_msg(example && strstr(example, key->name), "%s lacks an example", key->name);
}

static void expect_known(const char *const *keys)
{
    for (; keys && *keys; keys++)
        ck_assert_msg(key_find((Span){*keys, strcspn(*keys, ":")}), "%s is no key", *keys);
}

TEST(transports_and_sources_list_only_keys_that_exist)
{
    for (size_t i = 0; transport_at(i); i++)
        expect_known(transport_at(i)->keys);
    for (size_t i = 0; source_at(i); i++)
        expect_known(source_at(i)->keys);
}

TEST(every_supported_key_is_in_the_manual_page)
{
    g_autofree char *page = NULL;
    ck_assert(g_file_get_contents(SOURCE_FOLDER "/doc/" SETTINGS_NAME ".5", &page, NULL, NULL));
    for (size_t i = 0; key_at(i); i++) {
        const Key *key = key_at(i);
        g_autofree char *mention = g_strdup_printf("\n.Ic %s ", key->name);
        if (key->parse || !strstr(strstr(page, ".Sh OTHER KEYS"), mention))
            expect_manual_entry(page, key);
    }
}
