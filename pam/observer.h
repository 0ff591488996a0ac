/* Observes the rest of one pam_authenticate call, by wrapping the host's conversation
 * and fail-delay functions until that call returns. */
#pragma once

#include "account.h"
#include "attempt.h"

#include <security/pam_modules.h>

/* Both functions return a PAM code, and report a failure of the stack with
 * attempt_fail. The attempt must stay allocated until observer_remove. */

/* Leaves the prompting to later modules: a token on the stack makes pam_sss skip its
 * smart-card, passkey and two-factor prompts. The attempt is finished at the first
 * prompt if that asks for the password, and is otherwise aborted. */
int observe_prompt(pam_handle_t *pamh, struct attempt *attempt, const struct marker *marker);

/* For a finished attempt. If the stack fails, hint is shown after the fail delay,
 * unless it is empty. With forbid_secrets, any prompt without echo fails. */
int observe_result(pam_handle_t *pamh, struct attempt *attempt, const char *hint, bool forbid_secrets);

/* Does nothing if no observer is installed. */
void observer_remove(pam_handle_t *pamh);
