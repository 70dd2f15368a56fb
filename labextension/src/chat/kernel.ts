/** What the chat asks of a kernel that may never have heard of the package. */
import type { ISessionContext } from "@jupyterlab/apputils";

import type { Mention } from "./mentions";

const SIDEBAR = "__import__('importlib').import_module('jupyter_agent._notebook.sidebar')";
/** Without the package, whose import takes longer than typing a name. Newest first. */
const VARIABLES = `[
    {"name": name, "detail": type(value).__name__}
    for shell, type in [(get_ipython(), __import__("builtins").type)]
    for name, value in reversed(shell.user_ns.copy().items())
    if f"{name}"[:1] != "_" and shell.user_ns_hidden.get(name, shell) is not value
    if f"{type(value).__module__}".partition(".")[0] not in ("jupyter_agent", "typing")
    if type(value).__name__ not in ("module", "builtin_function_or_method")
    if "__main__" == (value.__module__ if type(value).__name__ == "function" else "__main__")
    if type not in type(value).__mro__
][:2000]`;

/** Its card then goes to every page that says hello. */
export async function openChat(session: ISessionContext): Promise<void> {
  await evaluate(session, `${SIDEBAR}.open_chat() or []`);
}

export function variablesOf(session: ISessionContext): Promise<Mention[]> {
  return evaluate(session, VARIABLES);
}

/** It waits behind the cells, and leaves no variable, history or execution count. */
export async function evaluate<T>(session: ISessionContext, expression: string): Promise<T> {
  await session.ready;
  for (;;) {
    const kernel = session.session?.kernel;
    if (!kernel || kernel.status === "dead") {
      throw new Error("This notebook has no kernel. Start one from the Kernel menu.");
    }
    const language = (await kernel.spec)?.language ?? "python";
    if (language.toLowerCase() !== "python") {
      throw new Error(`The agent needs a Python kernel, and this one is for ${language}.`);
    }
    const user_expressions = { value: `__import__("IPython.display").display.JSON(${expression})` };
    const request = { code: "", silent: true, stop_on_error: false, user_expressions };
    const reply = await kernel.requestExecute(request).done.catch(() => {
      throw new Error("The kernel has stopped or restarted. Try again.");
    });
    if (reply.content.status === "error") throw explained(reply.content);
    if (reply.content.status !== "ok") continue; // it was queued behind a cell that failed
    const value = reply.content.user_expressions.value as unknown as Evaluated<T>;
    if (value.status === "error") throw explained(value);
    return value.data["application/json"];
  }
}

interface Failure {
  status: "error";
  ename: string;
  evalue: string;
}

type Evaluated<T> = Failure | { status: "ok"; data: { "application/json": T } };

function explained({ ename, evalue }: Failure): Error {
  if (ename !== "ModuleNotFoundError") return new Error(`${ename}: ${evalue}`);
  return new Error(
    "This kernel lacks jupyter-agent-runtime, or has an older version. Install it in the " +
      `kernel's environment and restart the kernel, or choose another. (${evalue})`,
  );
}
