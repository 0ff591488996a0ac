/* pam_keytempo: prompts, forwards to keytempod, and maps its answer to a PAM code.
 *
 *   auth [ignore=ignore module_unknown=ignore perm_denied=ok default=die] pam_keytempo.so
 *
 * It fails or returns PAM_IGNORE, and never returns PAM_SUCCESS. It runs in another
 * program's process: no threads, signal handlers, globals or environment.
 *
 * It never returns PAM_AUTHINFO_UNAVAIL either. After that code KDE's screen locker
 * takes no password until it is restarted, and GDM and sudo-rs stop retrying. */
#define _GNU_SOURCE
#include "account.h"
#include "attempt.h"
#include "observer.h"
#include "remote.h"

#include <crypt.h>
#include <fcntl.h>
#include <link.h>
#include <security/pam_ext.h>
#include <security/pam_modules.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <syslog.h>
#include <systemd/sd-id128.h>
#include <termios.h>
#include <unistd.h>

#define ATTEMPT_KEY "pam_keytempo.attempt"
#define NEW_PASSWORD_MESSAGE                                                                                           \
	"keytempo: at the next login, type an authenticator code or a recovery code straight after the new password. " \
	"Then run \"keytempo enroll\" within 10 minutes."
#define PAM_UNIX_DELAY_USEC 2000000
#define JITTER_USEC 1000000
/* Long enough for systemd to restart the daemon. */
#define RETRY_TIMEOUT_USEC 1000000
#define RETRY_INTERVAL_USEC 100000
/* One such failure can also be a daemon that exited during Begin. */
#define MAX_MEMFD_FAILURES 2

struct options {
	const char *bus, *state;
};

/* The arguments and the account of one call from libpam. */
struct request {
	pam_handle_t *pamh;
	int flags;
	struct options options;
	struct account account;
	bool enforced; /* the daemon has said so, which counts even where no marker can be seen */
};

static struct options parse_options(pam_handle_t *pamh, int argc, const char **argv)
{
	struct options options = {"unix:path=/run/dbus/system_bus_socket", "/var/lib/keytempo"};
	for (int i = 0; i < argc; i++) {
		if (strncmp(argv[i], "bus=", 4) == 0)
			options.bus = argv[i] + 4;
		else if (strncmp(argv[i], "state=", 6) == 0)
			options.state = argv[i] + 6;
		else
			pam_syslog(pamh, LOG_ERR, "unknown option %s; the options are bus= and state=", argv[i]);
	}
	return options;
}

static const char *get_text_item(pam_handle_t *pamh, int type)
{
	const void *item = NULL;
	return pam_get_item(pamh, type, &item) == PAM_SUCCESS && item ? item : "";
}

/* Not pam_info, whose text lands in the output of "su -c". */
static void show_message(pam_handle_t *pamh, int flags, const char *text)
{
	if (*text && !(flags & PAM_SILENT))
		pam_error(pamh, "%s", text);
}

/* PAM_IGNORE or PAM_PERM_DENIED would let the stack go on, and the password module
 * would then prompt again without a rhythm check. */
static int map_conversation_error(int status)
{
	if (status == PAM_IGNORE || status == PAM_PERM_DENIED || status == PAM_AUTHINFO_UNAVAIL)
		return PAM_CONV_ERR;
	return status == PAM_CONV_AGAIN ? PAM_INCOMPLETE : status;
}

/* Hosts end a handle with any status, so this must only free. */
static void free_attempt(pam_handle_t *pamh, void *attempt, int status)
{
	(void)pamh;
	(void)status;
	attempt_free(attempt);
}

static void discard_attempt(pam_handle_t *pamh)
{
	observer_remove(pamh);
	pam_set_data(pamh, ATTEMPT_KEY, NULL, NULL);
}

/* The PAM handle owns *attempt. Only an enforced account waits for the daemon, and
 * only its password is ever sent in a message. */
static int begin_attempt(const struct request *request, struct attempt **attempt)
{
	const struct account *account = &request->account;
	const struct prompt prompt = {
		.user = account->entry.pw_name,
		.service = get_text_item(request->pamh, PAM_SERVICE),
		.tty = get_text_item(request->pamh, PAM_TTY),
		.remote = is_remote_login(get_text_item(request->pamh, PAM_RHOST), get_text_item(request->pamh, PAM_TTY)),
		.passwordless = account->hash && *account->hash == '\0',
		.setuid = getauxval(AT_UID) != 0, /* sudo has since changed its real uid */
	};
	enum transport transport = TRANSPORT_MEMFD;
	uint64_t deadline = get_monotonic_usec() + RETRY_TIMEOUT_USEC;
	int r, memfd_failures = 0;
	while ((r = attempt_begin(request->options.bus, &prompt, transport, attempt)) < 0 && marker_exists(&account->marker)) {
		if (r == -MEMFD_ERROR && transport == TRANSPORT_MEMFD) {
			deadline = get_monotonic_usec() + RETRY_TIMEOUT_USEC;
			if (++memfd_failures == MAX_MEMFD_FAILURES) {
				transport = TRANSPORT_MESSAGE;
				pam_syslog(request->pamh, LOG_WARNING,
					   "cannot use keytempod's memfd, so the password goes over the bus; run keytempo doctor");
			}
		}
		if (get_monotonic_usec() >= deadline)
			break;
		usleep(RETRY_INTERVAL_USEC);
	}
	if (*attempt && pam_set_data(request->pamh, ATTEMPT_KEY, *attempt, free_attempt) != PAM_SUCCESS) {
		attempt_free(*attempt);
		return -ENOMEM;
	}
	return r;
}

/* sudo accepts a password typed before its prompt, when no keyboard was open. A
 * background process must not flush: SIGTTOU would stop it. */
static void discard_type_ahead(void)
{
	int tty = open("/dev/tty", O_RDONLY | O_NOCTTY | O_NONBLOCK | O_CLOEXEC);
	if (tty < 0)
		return;
	if (tcgetpgrp(tty) == getpgrp())
		tcflush(tty, TCIFLUSH);
	close(tty);
}

static int strip_second_factor(pam_handle_t *pamh, const char *entered, size_t strip)
{
	char *password = strndup(entered, strlen(entered) - strip);
	if (!password)
		return PAM_BUF_ERR;
	int r = pam_set_item(pamh, PAM_AUTHTOK, password);
	explicit_bzero(password, strlen(password));
	free(password);
	return r == PAM_SUCCESS ? PAM_IGNORE : PAM_SYSTEM_ERR;
}

/* The cost of a wrong password depends on the rest of the stack, so the two
 * refusals cannot take exactly the same time. libpam's own jitter may be seeded
 * from the clock, and would not hide the difference. */
static void delay_refusal(pam_handle_t *pamh)
{
	sd_id128_t random = SD_ID128_NULL;
	sd_id128_randomize(&random);
	pam_fail_delay(pamh, PAM_UNIX_DELAY_USEC + (unsigned)(random.qwords[0] % JITTER_USEC));
}

/* The stack ends here, before pam_faillock counts. It must take about as long as
 * a wrong password, or the prompt would confirm the password to a guesser. */
static int refuse_rhythm(const struct account *account)
{
	char salt[CRYPT_GENSALT_OUTPUT_SIZE];
	const char *setting = account->hash;
	if (!setting || *setting != '$')
		setting = crypt_gensalt_rn(NULL, 0, NULL, 0, salt, sizeof(salt));
	void *scratch = NULL;
	int size = 0;
	/* With nullok, as distributions have it, pam_unix hashes twice. */
	for (int hash_count = 0; setting && hash_count < 2; hash_count++)
		crypt_ra("keytempo", setting, &scratch, &size);
	free(scratch);
	return PAM_AUTH_ERR;
}

/* The stack goes on, and the password module fails as for any wrong password,
 * even if this one is a new and right one. */
static int refuse_password(pam_handle_t *pamh)
{
	sd_id128_t random;
	char random_token[SD_ID128_STRING_MAX];
	if (sd_id128_randomize(&random) < 0 || pam_set_item(pamh, PAM_AUTHTOK, sd_id128_to_string(random, random_token)) != PAM_SUCCESS)
		return PAM_SYSTEM_ERR;
	return PAM_PERM_DENIED;
}

/* Fails like a wrong password, after a prompt: a host that retries by itself would
 * otherwise loop, and KDE's locker disables a service that returns at once. */
static int refuse_unchecked(pam_handle_t *pamh)
{
	const char *entered;
	int status = pam_get_authtok(pamh, PAM_AUTHTOK, &entered, NULL);
	delay_refusal(pamh);
	return status == PAM_SUCCESS ? PAM_AUTH_ERR : map_conversation_error(status);
}

static int match_pam_sss(struct dl_phdr_info *object, size_t size, void *data)
{
	(void)size;
	(void)data;
	const char *slash = strrchr(object->dlpi_name, '/');
	return slash && strcmp(slash, "/pam_sss.so") == 0;
}

/* Whether a token on the stack could suppress a later module's own prompts. A
 * local password is checked by pam_unix, which has no other prompt, but pam_sss
 * also offers smart cards to local accounts. */
static bool may_suppress_prompts(const struct request *request)
{
	return *get_text_item(request->pamh, PAM_AUTHTOK) == '\0' &&
	       (!account_has_local_password(&request->account) || dl_iterate_phdr(match_pam_sss, NULL));
}

/* Runs one prompt. Returns a PAM code, or a negative errno if the daemon gave no answer. */
static int run_attempt(struct request *request)
{
	pam_handle_t *pamh = request->pamh;
	struct attempt *attempt;
	int r = begin_attempt(request, &attempt);
	if (r < 0 || !attempt)
		return r < 0 ? r : PAM_IGNORE;

	if ((request->enforced = attempt_is_enforced(attempt))) {
		discard_type_ahead();
	} else if (may_suppress_prompts(request)) {
		if (observe_prompt(pamh, attempt, &request->account.marker) != PAM_SUCCESS)
			discard_attempt(pamh);
		return PAM_IGNORE;
	}
	const char *entered;
	int status = pam_get_authtok(pamh, PAM_AUTHTOK, &entered, NULL);
	if (status != PAM_SUCCESS) {
		discard_attempt(pamh);
		return map_conversation_error(status);
	}

	struct reply reply;
	if ((r = attempt_finish(attempt, entered, &reply)) < 0)
		return r;
	if (reply.answer == PROCEED && reply.strip == 0) {
		/* polkit never calls pam_setcred, so the daemon takes a disconnect without Fail as success. */
		observe_result(pamh, attempt, "", false);
		return PAM_IGNORE;
	}
	/* If the password before a second factor is wrong, the observer has the factor
	 * returned. That failure has a refusal's delay and hint, or it would show that the
	 * factor was right. */
	delay_refusal(pamh);
	if (observe_result(pamh, attempt, request->flags & PAM_SILENT ? "" : reply.hint, reply.answer == PROCEED_WITHOUT_PROMPTS) != PAM_SUCCESS)
		return PAM_SYSTEM_ERR;
	if (reply.answer == PROCEED_WITHOUT_PROMPTS)
		return PAM_IGNORE;
	if (reply.answer == PROCEED)
		return strip_second_factor(pamh, entered, reply.strip);
	return reply.answer == REFUSE_RHYTHM ? refuse_rhythm(&request->account) : refuse_password(pamh);
}

/* For an enforced account whose attempt failed with the negative errno in error. */
static int handle_daemon_error(struct request *request, int error)
{
	pam_handle_t *pamh = request->pamh;
	/* The daemon or the bus restarted during the prompt, and the strokes are lost. */
	if (error == -ESTALE && pam_set_item(pamh, PAM_AUTHTOK, NULL) == PAM_SUCCESS) {
		show_message(pamh, request->flags, "keytempo was restarted. Please type that again.");
		if ((error = run_attempt(request)) >= 0)
			return error;
	}
	show_message(pamh, request->flags, "keytempo cannot check this login. If that lasts, root can run: keytempo unenforce USER");

	/* A prompt can stay up for hours. If the daemon is back by its end, a second factor works. */
	const void *token = NULL;
	if (pam_get_item(pamh, PAM_AUTHTOK, &token) == PAM_SUCCESS && !token) {
		const char *entered;
		int status = pam_get_authtok(pamh, PAM_AUTHTOK, &entered, NULL);
		if (status != PAM_SUCCESS)
			return map_conversation_error(status);
		if (!request->enforced && !marker_exists(&request->account.marker))
			return PAM_IGNORE;
		if ((error = run_attempt(request)) >= 0)
			return error;
	}
	errno = -error;
	pam_syslog(pamh, LOG_ERR, "refusing enforced uid %lu: no verdict from keytempod: %m",
		   (unsigned long)request->account.entry.pw_uid);
	return refuse_unchecked(pamh);
}

int pam_sm_authenticate(pam_handle_t *pamh, int flags, int argc, const char **argv)
{
	/* Handles are reused for retries, and an earlier attempt must not be committed. */
	discard_attempt(pamh);

	struct request request = {.pamh = pamh, .flags = flags, .options = parse_options(pamh, argc, argv)};
	const char *name;
	int status = pam_get_user(pamh, &name, NULL);
	if (status != PAM_SUCCESS)
		return map_conversation_error(status);
	/* An unknown name goes neither to the daemon nor to the log: people type passwords there. */
	int r = account_find(pamh, name, request.options.state, &request.account);
	if (r == -ENOENT)
		return PAM_IGNORE;
	if (r < 0) {
		errno = -r;
		pam_syslog(pamh, LOG_ERR, "refusing a login: the user lookup failed: %m");
		return refuse_unchecked(pamh);
	}

	if ((status = run_attempt(&request)) >= 0)
		return status;
	if (request.enforced || marker_exists(&request.account.marker))
		return handle_daemon_error(&request, status);
	return PAM_IGNORE;
}

/* Runs only after a successful login, but also without an attempt, and more than
 * once. Any result but PAM_IGNORE breaks sshd's keyboard-interactive logins. */
int pam_sm_setcred(pam_handle_t *pamh, int flags, int argc, const char **argv)
{
	(void)argc;
	(void)argv;
	const void *attempt = NULL;
	if (!(flags & PAM_DELETE_CRED) && pam_get_data(pamh, ATTEMPT_KEY, &attempt) == PAM_SUCCESS && attempt) {
		char message[MESSAGE_SIZE];
		attempt_commit((struct attempt *)attempt, !(flags & PAM_SILENT), message);
		discard_attempt(pamh);
		show_message(pamh, flags, message);
	}
	return PAM_IGNORE;
}

/* The daemon's limit is on keys, which for most passwords are the characters. An
 * absent token counts as outside it. */
static bool has_scorable_length(const char *password)
{
	size_t character_count = 0;
	for (; *password; password++)
		character_count += (*password & 0xc0) != 0x80; /* not a UTF-8 continuation byte */
	return character_count >= 4 && character_count <= 128;
}

/* Only shows a message. The daemon detects a new password at login, however it was set. */
int pam_sm_chauthtok(pam_handle_t *pamh, int flags, int argc, const char **argv)
{
	const struct options options = parse_options(pamh, argc, argv);
	const char *name;
	struct account account;
	if (!(flags & PAM_UPDATE_AUTHTOK) || pam_get_user(pamh, &name, NULL) != PAM_SUCCESS ||
	    account_find(pamh, name, options.state, &account) != 0 || !marker_exists(&account.marker))
		return PAM_IGNORE;
	show_message(pamh, flags,
		     has_scorable_length(get_text_item(pamh, PAM_AUTHTOK))
			     ? NEW_PASSWORD_MESSAGE
			     : NEW_PASSWORD_MESSAGE " Only a password of 4 to 128 keys can be learned; any other takes a code at every login.");
	return PAM_IGNORE;
}
