/* The module's side of the daemon's Login1 interface. Every wait has a timeout.
 * Functions return a negative errno on failure. */
#pragma once

#include <errno.h>
#include <stdbool.h>
#include <stdint.h>

struct prompt {
	const char *user, *service, *tty;
	bool remote, passwordless, setuid;
};

/* The values of policy.Answer. */
enum answer { REFUSE_PASSWORD, REFUSE_RHYTHM, PROCEED, PROCEED_WITHOUT_PROMPTS };

/* How the password reaches the daemon. A memfd keeps it out of the bus's buffers. */
enum transport { TRANSPORT_MEMFD, TRANSPORT_MESSAGE };

/* The errno for a Begin that failed as it would if a security module denied the memfd. */
#define MEMFD_ERROR EBADFD

struct attempt;

/* Leaves *out NULL if the daemon has nothing to do for this prompt. */
int attempt_begin(const char *bus_address, const struct prompt *prompt, enum transport transport, struct attempt **out);

/* Whether the account was enforced at attempt_begin. */
bool attempt_is_enforced(const struct attempt *attempt);

#define MESSAGE_SIZE 512 /* PAM_MAX_MSG_SIZE */

struct reply {
	uint32_t answer;
	uint32_t strip; /* with PROCEED, this many of the last bytes entered are a second factor */
	char hint[MESSAGE_SIZE]; /* for the user, if the login fails */
};

/* Aborts the attempt if the answer is a refusal. Fails with -ESTALE if the
 * daemon that began the attempt has exited. */
int attempt_finish(struct attempt *attempt, const char *entered, struct reply *out);

/* Writes a line for the user to message, or an empty string. */
int attempt_commit(struct attempt *attempt, bool can_show, char message[MESSAGE_SIZE]);

/* Reports that the rest of the stack refused the login, and aborts the attempt. */
void attempt_fail(struct attempt *attempt);

/* Closes the connection, which ends the attempt in the daemon. Later calls fail.
 * Sends nothing, so it is safe in a forked child. Accepts NULL. */
void attempt_abort(struct attempt *attempt);

/* Aborts and frees the attempt. Accepts NULL. */
void attempt_free(struct attempt *attempt);

uint64_t get_monotonic_usec(void);
