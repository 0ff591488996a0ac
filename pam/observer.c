#define _GNU_SOURCE
#include "observer.h"

#include <libintl.h>
#include <security/pam_appl.h>
#include <security/pam_ext.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define OBSERVER_KEY "pam_keytempo.observer"

/* The PAM_FAIL_DELAY item. */
union delay_function {
	const void *item;
	void (*call)(int status, unsigned usec, void *appdata);
};

struct observer {
	pam_handle_t *pamh;
	struct pam_conv host_conversation;
	union delay_function host_delay;
	struct attempt *attempt;
	bool awaiting_prompt, forbid_secrets;
	struct marker marker; /* with awaiting_prompt */
	char hint[MESSAGE_SIZE];
	bool installed;
};

/* A PIN or a one-time code must never be learned as the password. */
static bool is_password_prompt(const struct pam_message *message)
{
	const char *const english = "Password: ";
	return message->msg_style == PAM_PROMPT_ECHO_OFF && message->msg &&
	       (strncmp(message->msg, english, strlen("Password")) == 0 ||
		strcmp(message->msg, dgettext("Linux-PAM", english)) == 0 || strcmp(message->msg, dgettext("sssd", english)) == 0);
}

static void free_responses(struct pam_response **responses, int count)
{
	for (int i = 0; i < count; i++) {
		char *text = (*responses)[i].resp;
		if (text)
			explicit_bzero(text, strlen(text));
		free(text);
	}
	free(*responses);
	*responses = NULL;
}

/* Returns false if the account became enforced during the prompt, and is refused. */
static bool finish_attempt(struct attempt *attempt, const struct marker *marker, char *entered)
{
	struct reply reply;
	if (attempt_finish(attempt, entered, &reply) < 0)
		return !marker_exists(marker);
	explicit_bzero(entered + strlen(entered) - reply.strip, reply.strip);
	return reply.answer == PROCEED;
}

/* It must not set PAM_CONV: the calling module may hold a pointer to that item. */
static int forward_conversation(int count, const struct pam_message **messages, struct pam_response **responses, void *appdata)
{
	struct observer *observer = appdata;
	int prompt_count = 0, password_index = -1;
	for (int i = 0; i < count; i++) {
		if (observer->forbid_secrets && messages[i]->msg_style == PAM_PROMPT_ECHO_OFF)
			return PAM_CONV_ERR;
		if (messages[i]->msg_style != PAM_TEXT_INFO && messages[i]->msg_style != PAM_ERROR_MSG)
			prompt_count++;
		if (is_password_prompt(messages[i]))
			password_index = i;
	}
	struct attempt *attempt = NULL;
	if (prompt_count > 0 && observer->awaiting_prompt) {
		attempt = observer->attempt;
		observer->awaiting_prompt = false;
	}
	/* Closes the keyboards before anything but the password is typed. */
	if (prompt_count > 1 || password_index < 0) {
		attempt_abort(attempt);
		attempt = NULL;
	}

	int status = observer->host_conversation.conv(count, messages, responses, observer->host_conversation.appdata_ptr);
	if (!attempt || status != PAM_SUCCESS || !*responses || !(*responses)[password_index].resp) {
		attempt_abort(attempt);
		return status;
	}
	if (finish_attempt(attempt, &observer->marker, (*responses)[password_index].resp))
		return PAM_SUCCESS;
	free_responses(responses, count);
	return PAM_CONV_ERR;
}

static void restore_items(struct observer *observer)
{
	if (observer->installed && pam_set_item(observer->pamh, PAM_CONV, &observer->host_conversation) == PAM_SUCCESS) {
		pam_set_item(observer->pamh, PAM_FAIL_DELAY, observer->host_delay.item);
		observer->installed = false;
	}
}

/* libpam calls the PAM_FAIL_DELAY function at the end of every pam_authenticate,
 * whatever its status, with the conversation's appdata_ptr. */
static void end_observation(int status, unsigned usec, void *appdata)
{
	struct observer *observer = appdata;
	if (observer->awaiting_prompt)
		attempt_abort(observer->attempt);
	else if (status != PAM_SUCCESS)
		attempt_fail(observer->attempt);
	observer->awaiting_prompt = false;
	restore_items(observer);
	if (observer->host_delay.item)
		observer->host_delay.call(status, usec, observer->host_conversation.appdata_ptr);
	else if (status != PAM_SUCCESS)
		usleep(usec);
	/* After the delay, whose jitter hides how long the daemon took. */
	if (status != PAM_SUCCESS && *observer->hint)
		pam_error(observer->pamh, "%s", observer->hint);
}

static void free_observer(pam_handle_t *pamh, void *data, int status)
{
	(void)pamh;
	(void)status;
	struct observer *observer = data;
	restore_items(observer);
	/* If it is still installed, libpam is out of memory and points at it. */
	observer->attempt = NULL;
	observer->awaiting_prompt = false;
	if (!observer->installed)
		free(observer);
}

static int install_observer(pam_handle_t *pamh, const struct observer *settings)
{
	const void *conversation = NULL;
	union delay_function host_delay = {NULL};
	if (pam_get_item(pamh, PAM_CONV, &conversation) != PAM_SUCCESS || !conversation ||
	    pam_get_item(pamh, PAM_FAIL_DELAY, &host_delay.item) != PAM_SUCCESS)
		return PAM_SYSTEM_ERR;
	struct observer *observer = malloc(sizeof(*observer));
	if (!observer)
		return PAM_BUF_ERR;
	*observer = *settings;
	observer->pamh = pamh;
	observer->host_conversation = *(const struct pam_conv *)conversation;
	observer->host_delay = host_delay;
	int status = pam_set_data(pamh, OBSERVER_KEY, observer, free_observer);
	if (status != PAM_SUCCESS) {
		free(observer);
		return status;
	}
	if ((status = pam_set_item(pamh, PAM_CONV, &(struct pam_conv){forward_conversation, observer})) != PAM_SUCCESS)
		return status;
	observer->installed = true;
	return pam_set_item(pamh, PAM_FAIL_DELAY, (union delay_function){.call = end_observation}.item);
}

int observe_prompt(pam_handle_t *pamh, struct attempt *attempt, const struct marker *marker)
{
	return install_observer(pamh, &(struct observer){.attempt = attempt, .awaiting_prompt = true, .marker = *marker});
}

int observe_result(pam_handle_t *pamh, struct attempt *attempt, const char *hint, bool forbid_secrets)
{
	struct observer settings = {.attempt = attempt, .forbid_secrets = forbid_secrets};
	snprintf(settings.hint, sizeof(settings.hint), "%s", hint);
	return install_observer(pamh, &settings);
}

void observer_remove(pam_handle_t *pamh)
{
	pam_set_data(pamh, OBSERVER_KEY, NULL, NULL);
}
