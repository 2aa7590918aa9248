#include "cli/demo_web.h"

#include "cli/check_connection.h"
#include "cli/demo_folder.h"
#include "daemon/process.h"
#include "daemon/supervisor.h"
#include "util/bell.h"
#include "util/clock.h"
#include "util/log.h"
#include "web/server.h"
#include "web/token.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define BEAT (3 * SECOND)

/* An hour's worth, so that a forgotten demo does not fill the disk. */
#define MOST_BEATS 1200

typedef struct {
    const char *name;
    const char *config;
    unsigned most_in_a_file;
    unsigned one_faulty_in; /* 0 for none */
    bool has_outage;
} Clinic;

static const Clinic clinics[] = {
    {"maple", "Label: Maple Pediatrics\nRate Limit: 4/s\n", 18, 70, false},
    {"harbor", "Label: Harbor Family Health\n", 6, 0, false},
    {"county", "Label: County School Clinics\n", 3, 0, false},
    {"lakeside", "Label: Lakeside Pharmacy\nRetry Schedule: 45s\n", 2, 0, true},
};

typedef struct {
    const char *root;
    unsigned messages;
    Bell stop;
} Traffic;

static void append_message(GString *out, unsigned number, bool faulty)
{
    static const char *const names[] = {"Example^Ada", "Mockup^Finn", "Standin^Imani",
                                        "Sample^Theo", "Draft^Noor"};
    g_autoptr(GDateTime) now = g_date_time_new_now_local();
    g_autofree char *day = g_date_time_format(now, "%Y%m%d");
    g_string_append_printf(
        out,
        "MSH|^~\\&|EHR|DEMO|IIS|PRACTICE|%s||VXU^V04^VXU_V04|VXU-%u|T|2.5.1|||ER|AL\n"
        "PID|1||%u^^^DEMO^MR||%s||%s|U|||12 Alder Lane^^Exampleton^MI^48999\n"
        "ORC|RE||%u^DEMO\nRXA|0|1|%s||03^MMR^CVX|0.5|mL^milliliter^UCUM\n",
        day, number, 2000 + number % 500, names[number % G_N_ELEMENTS(names)],
        faulty ? "" : "20250226", number, day);
}

static bool drop_file(Traffic *traffic, const Clinic *clinic, unsigned beat, GError **error)
{
    g_autoptr(GString) text = g_string_new("FHS|^~\\&|EHR|DEMO\n");
    for (int left = g_random_int_range(0, (int)clinic->most_in_a_file); left >= 0; left--) {
        unsigned number = ++traffic->messages;
        append_message(text, number, clinic->one_faulty_in && number % clinic->one_faulty_in == 1);
    }
    g_string_append(text, "FTS|1\n");
    g_autofree char *name = g_strdup_printf("%s/request/doses-%04u.hl7", clinic->name, beat);
    return demo_folder_write(traffic->root, name, text->str, error);
}

static void *keep_dropping(void *data)
{
    Traffic *traffic = data;
    g_autoptr(GError) error = NULL;
    process_block_signals();
    for (unsigned beat = 1; beat <= MOST_BEATS && !error; beat++) {
        for (size_t i = 0; i < G_N_ELEMENTS(clinics) && !error; i++)
            if (!drop_file(traffic, &clinics[i], beat, &error))
                log_to_stderr("%s", error->message);
        if (bell_wait(&traffic->stop, g_get_monotonic_time() + BEAT))
            break;
    }
    return NULL;
}

static bool open_clinics(const char *root, const PracticeRegistry *up, const PracticeRegistry *down,
                         GError **error)
{
    for (const Clinic *clinic = clinics; clinic < clinics + G_N_ELEMENTS(clinics); clinic++) {
        g_autofree char *folder = g_build_filename(root, clinic->name, NULL);
        PracticeAccess access = practice_registry_access(clinic->has_outage ? down : up);
        if (!demo_folder_configure(folder, access, clinic->config, error))
            return false;
    }
    return demo_folder_write(root, "maple/request/consent-forms.txt", "Not a message.\n", error);
}

static WebServer *open_page(const char *const *roots, GError **error)
{
    g_autofree char *token_file = g_build_filename(roots[0], "web.token", NULL);
    g_autoptr(Secret) token = token_load(token_file, error);
    WebSettings settings = {.listen = (char[]){"127.0.0.1"}, .token_file = token_file};
    WebServer *server = token ? web_start(&settings, roots, check_connection, error) : NULL;
    if (!server)
        return NULL;
    printf("Made-up clinics in %s are sending to a practice registry.\n"
           "One has an outage, and one leaves out birth dates. Watch them at:\n\n"
           "    http://127.0.0.1:%u/#token=%s\n\nPress Ctrl-C to stop.\n",
           roots[0], web_port(server), token);
    (void)fflush(stdout);
    return server;
}

bool demo_web_perform(const char *folder, GError **error)
{
    const char *const roots[] = {folder, NULL};
    g_autoptr(PracticeRegistry) up = practice_registry_start(error);
    g_autoptr(PracticeRegistry) down = up ? practice_registry_start(error) : NULL;
    WebServer *server =
        down && open_clinics(folder, up, down, error) ? open_page(roots, error) : NULL;
    if (!server)
        return false;
    practice_registry_plan_outage(down, 3);

    Traffic traffic = {.root = folder};
    bell_init(&traffic.stop);
    GThread *thread = g_thread_new("clinics", keep_dropping, &traffic);
    Summary summary = supervisor_run(roots, SERVE_FOR_EVER, NULL);
    if (!web_stop(server) || summary.stuck) {
        log_to_stderr("stopped while busy; the demo's files are left in %s", folder);
        _exit(EXIT_FAILURE);
    }
    bell_ring(&traffic.stop, 1);
    g_thread_join(thread);
    bell_clear(&traffic.stop);
    return summary.ending == ENDING_WELL || fail(error, "the demo's daemon could not run");
}
