#define _GNU_SOURCE
#include "attempt.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <systemd/sd-bus.h>
#include <time.h>
#include <unistd.h>

#define PUBLIC_NAME "org.keytempo.Daemon1"
#define ROOT_NAME "org.keytempo.Root1"
#define OBJECT "/org/keytempo/Daemon1", "org.keytempo.Login1"
#define NOTHING_TO_DO "org.keytempo.Error.NothingToDo"
#define NO_MEMFD "org.keytempo.Error.NoMemfd"

/* Begin's timeout covers connecting, and the bus starting the daemon. Finish's
 * covers a key derivation and a disk write on a busy machine. */
#define BEGIN_TIMEOUT_USEC UINT64_C(3000000)
#define FINISH_TIMEOUT_USEC UINT64_C(8000000)
#define COMMIT_TIMEOUT_USEC UINT64_C(1000000)

#define PASSWORD_BUFFER_SIZE 1024

struct attempt {
	sd_bus *bus; /* the daemon ends the attempt when this closes */
	const char *daemon;
	uint64_t id;
	bool enforced;
	char *password_buffer; /* the mapped memfd; NULL with TRANSPORT_MESSAGE */
};

uint64_t get_monotonic_usec(void)
{
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	return (uint64_t)now.tv_sec * 1000000 + (uint64_t)now.tv_nsec / 1000;
}

/* Never zero, which sd-bus takes for its default of 25 seconds. */
static uint64_t get_remaining_usec(uint64_t deadline)
{
	uint64_t now = get_monotonic_usec();
	return now < deadline ? deadline - now : 1;
}

/* sd_bus_call would finish connecting by itself, but with no deadline. */
static int connect_bus(sd_bus **bus, const char *address, uint64_t deadline)
{
	int r;
	if ((r = sd_bus_new(bus)) < 0 || (r = sd_bus_set_address(*bus, address)) < 0 ||
	    (r = sd_bus_set_bus_client(*bus, 1)) < 0 || (r = sd_bus_start(*bus)) < 0)
		return r;
	while (sd_bus_is_ready(*bus) <= 0) {
		if (get_monotonic_usec() >= deadline)
			return -ETIMEDOUT;
		if ((r = sd_bus_process(*bus, NULL)) == 0)
			r = sd_bus_wait(*bus, get_remaining_usec(deadline));
		if (r < 0 && r != -EINTR)
			return r;
	}
	return 0;
}

/* Takes ownership of message. */
static int send_call(struct attempt *attempt, sd_bus_message *message, uint64_t timeout, sd_bus_error *error,
		     sd_bus_message **reply)
{
	/* Some releases of sd-bus return EINTR if the host handles a signal. */
	sigset_t all, previous;
	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, &previous);
	int r = sd_bus_call(attempt->bus, message, timeout, error, reply);
	pthread_sigmask(SIG_SETMASK, &previous, NULL);
	sd_bus_message_unref(message);
	return r;
}

static int build_call(struct attempt *attempt, sd_bus_message **message, const char *method, const char *types, ...)
{
	if (!attempt || !attempt->bus)
		return -ENOTCONN;
	int r = sd_bus_message_new_method_call(attempt->bus, message, attempt->daemon, OBJECT, method);
	if (r < 0)
		return r;
	va_list arguments;
	va_start(arguments, types);
	r = sd_bus_message_appendv(*message, types, arguments);
	va_end(arguments);
	if (r < 0)
		*message = sd_bus_message_unref(*message);
	return r;
}

static int call_begin(struct attempt *attempt, const struct prompt *prompt, enum transport transport, uint64_t deadline,
		      sd_bus_error *error, sd_bus_message **reply)
{
	sd_bus_message *message = NULL;
	sd_bus_error_free(error);
	int r = build_call(attempt, &message, transport == TRANSPORT_MEMFD ? "Begin" : "BeginWithoutMemfd", "sssbbb", prompt->user,
			   prompt->service, prompt->tty, (int)prompt->remote, (int)prompt->passwordless, (int)prompt->setuid);
	return r < 0 ? r : send_call(attempt, message, get_remaining_usec(deadline), error, reply);
}

static int read_begin_reply(sd_bus_message *reply, enum transport transport, struct attempt *attempt)
{
	int enforced = 0, fd = -1;
	if (sd_bus_message_read(reply, "tb", &attempt->id, &enforced) <= 0)
		return -EBADMSG;
	attempt->enforced = enforced;
	if (transport == TRANSPORT_MESSAGE)
		return 0;
	if (sd_bus_message_read(reply, "h", &fd) <= 0)
		return -MEMFD_ERROR;
	/* Mapped, because write() is subject to the caller's RLIMIT_FSIZE. */
	void *buffer = mmap(NULL, PASSWORD_BUFFER_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (buffer == MAP_FAILED)
		return -MEMFD_ERROR;
	attempt->password_buffer = buffer;
	return 0;
}

/* The kernel drops a descriptor that its receiver may not use. If that is this
 * process, sd-bus fails to read the reply. If it is the bus, the bus disconnects
 * the daemon and answers NoReply. */
static bool is_memfd_error(const sd_bus_error *error)
{
	const char *const names[] = {NO_MEMFD, SD_BUS_ERROR_NO_REPLY, SD_BUS_ERROR_DISCONNECTED,
				     SD_BUS_ERROR_INCONSISTENT_MESSAGE, SD_BUS_ERROR_IO_ERROR, "System.Error."};
	for (size_t i = 0; error->name && i < sizeof(names) / sizeof(*names); i++)
		if (strncmp(error->name, names[i], strlen(names[i])) == 0)
			return true;
	return false;
}

int attempt_begin(const char *bus_address, const struct prompt *prompt, enum transport transport, struct attempt **out)
{
	*out = NULL;
	struct attempt *attempt = calloc(1, sizeof(*attempt));
	if (!attempt)
		return -ENOMEM;

	uint64_t deadline = get_monotonic_usec() + BEGIN_TIMEOUT_USEC;
	sd_bus_message *reply = NULL;
	sd_bus_error error = SD_BUS_ERROR_NULL;
	/* No user can flood root's name, but only the public one activates the daemon. */
	attempt->daemon = geteuid() == 0 ? ROOT_NAME : PUBLIC_NAME;
	int r = connect_bus(&attempt->bus, bus_address, deadline);
	if (r >= 0)
		r = call_begin(attempt, prompt, transport, deadline, &error, &reply);
	if (geteuid() == 0 && sd_bus_error_has_name(&error, SD_BUS_ERROR_SERVICE_UNKNOWN)) {
		attempt->daemon = PUBLIC_NAME;
		r = call_begin(attempt, prompt, transport, deadline, &error, &reply);
	}
	if (r >= 0)
		r = read_begin_reply(reply, transport, attempt);
	else if (transport == TRANSPORT_MEMFD && is_memfd_error(&error))
		r = -MEMFD_ERROR;
	bool nothing_to_do = sd_bus_error_has_name(&error, NOTHING_TO_DO);
	sd_bus_error_free(&error);
	sd_bus_message_unref(reply);

	if (r < 0)
		attempt_free(attempt);
	else
		*out = attempt;
	return nothing_to_do ? 0 : r;
}

bool attempt_is_enforced(const struct attempt *attempt)
{
	return attempt->enforced;
}

/* The buffer has a fixed size in either transport, so that no message gives the password's length. */
static int build_finish_call(struct attempt *attempt, const char *entered, sd_bus_message **message)
{
	if (strlen(entered) >= PASSWORD_BUFFER_SIZE)
		return -EMSGSIZE;
	void *buffer = attempt->password_buffer;
	int r = build_call(attempt, message, buffer ? "Finish" : "FinishWithPassword", "t", attempt->id);
	if (r >= 0 && !buffer && (r = sd_bus_message_sensitive(*message)) >= 0)
		r = sd_bus_message_append_array_space(*message, 'y', PASSWORD_BUFFER_SIZE, &buffer);
	if (r < 0) {
		*message = sd_bus_message_unref(*message);
		return r;
	}
	memset(buffer, 0, PASSWORD_BUFFER_SIZE);
	memcpy(buffer, entered, strlen(entered));
	return 0;
}

int attempt_finish(struct attempt *attempt, const char *entered, struct reply *out)
{
	*out = (struct reply){.answer = REFUSE_PASSWORD};
	sd_bus_message *message = NULL, *reply = NULL;
	sd_bus_error error = SD_BUS_ERROR_NULL;
	int r = build_finish_call(attempt, entered, &message);
	if (r >= 0)
		r = send_call(attempt, message, FINISH_TIMEOUT_USEC, &error, &reply);
	/* A new daemon denies the attempt, the bus answers for one that has exited, and
	 * a restart of the bus closes the connection. */
	if (sd_bus_error_has_name(&error, SD_BUS_ERROR_ACCESS_DENIED) || sd_bus_error_has_name(&error, SD_BUS_ERROR_NO_REPLY) ||
	    sd_bus_error_has_name(&error, SD_BUS_ERROR_SERVICE_UNKNOWN) || r == -ECONNRESET || r == -ENOTCONN || r == -EPIPE)
		r = -ESTALE;
	sd_bus_error_free(&error);
	if (attempt->password_buffer)
		explicit_bzero(attempt->password_buffer, PASSWORD_BUFFER_SIZE);

	const char *hint = "";
	if (r >= 0 && (sd_bus_message_read(reply, "uus", &out->answer, &out->strip, &hint) <= 0 || out->strip > strlen(entered)))
		r = -EBADMSG;
	snprintf(out->hint, MESSAGE_SIZE, "%s", hint);
	sd_bus_message_unref(reply);
	if (r < 0 || (out->answer != PROCEED && out->answer != PROCEED_WITHOUT_PROMPTS))
		attempt_abort(attempt);
	return r;
}

int attempt_commit(struct attempt *attempt, bool can_show, char text[MESSAGE_SIZE])
{
	sd_bus_message *message = NULL, *reply = NULL;
	const char *line = "";
	int r = build_call(attempt, &message, "Commit", "tb", attempt->id, (int)can_show);
	if (r >= 0)
		r = send_call(attempt, message, COMMIT_TIMEOUT_USEC, NULL, &reply);
	if (r >= 0)
		r = sd_bus_message_read(reply, "s", &line);
	snprintf(text, MESSAGE_SIZE, "%s", line);
	sd_bus_message_unref(reply);
	return r;
}

void attempt_fail(struct attempt *attempt)
{
	sd_bus_message *message = NULL;
	/* Without this call a second factor stays spent, which is safe. */
	if (build_call(attempt, &message, "Fail", "t", attempt->id) >= 0)
		send_call(attempt, message, FINISH_TIMEOUT_USEC, NULL, NULL);
	attempt_abort(attempt);
}

void attempt_abort(struct attempt *attempt)
{
	if (!attempt)
		return;
	if (attempt->password_buffer)
		munmap(attempt->password_buffer, PASSWORD_BUFFER_SIZE);
	attempt->password_buffer = NULL;
	attempt->bus = sd_bus_close_unref(attempt->bus); /* not flushed: that wait has no timeout */
}

void attempt_free(struct attempt *attempt)
{
	attempt_abort(attempt);
	free(attempt);
}
