// Answers the bot on the socket in the folder KERNELDELTA_TRACE. Each byte that it sends asks for a report
// of what has happened since the last; `s` asks for the stacks as well. The process's end gives a last report.
#include "tracer.h"

#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

static int bot = -1;
static bool has_the_arms_code;
static pthread_mutex_t reporting = PTHREAD_MUTEX_INITIALIZER;

static void report(bool with_stacks) {
    char * text = NULL;
    size_t size = 0;
    pthread_mutex_lock(&reporting);
    FILE * out = open_memstream(&text, &size);
    report_launches(out);
    report_functions(out);
    if (with_stacks) report_stacks(out);
    has_the_arms_code = arm_breakpoints();
    fputs(has_the_arms_code ? "watching\nend\n" : "end\n", out);
    fclose(out);
    send(bot, text, size, MSG_NOSIGNAL);
    free(text);
    pthread_mutex_unlock(&reporting);
}

static void * answer(void * unused) {
    for (char request; read(bot, &request, 1) == 1;) report(request == 's');
    return unused;
}

static void connect_to_bot(void) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "%s/socket", getenv("KERNELDELTA_TRACE"));
    bot = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (connect(bot, (struct sockaddr *) &address, sizeof address) != 0) {
        close(bot);
        bot = -1;
        return;
    }
    has_the_arms_code = arm_breakpoints();
    if (has_the_arms_code) send(bot, "watching\n", 9, MSG_NOSIGNAL);

    // The program's own signals must not land on our thread. Breakpoints must, since the program may define malloc.
    sigset_t all, before;
    pthread_t thread;
    sigfillset(&all);
    sigdelset(&all, SIGTRAP);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    if (pthread_create(&thread, NULL, answer, NULL) == 0) pthread_detach(thread);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

// The child of a shell is about to execute a program, which connects by itself.
static void after_fork(void) {
    if (bot >= 0) close(bot);
    bot = -1;
    pthread_mutex_init(&reporting, NULL);
    forget_launches_after_fork();
    if (has_the_arms_code) connect_to_bot();
}

__attribute__((constructor)) static void start(void) {
    const char * folder = getenv("KERNELDELTA_TRACE");
    if (!folder) return;
    char path[256];
    snprintf(path, sizeof path, "%s/watched", folder);
    read_watch_list(path);
    connect_to_bot();
    pthread_atfork(NULL, NULL, after_fork);
}

__attribute__((destructor)) static void finish(void) {
    if (bot >= 0) report(false);
}
