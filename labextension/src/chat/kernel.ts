/** Calls a function of jupyter_agent/_notebook/sidebar.py, in a kernel that may never have heard of it. */
import type { ISessionContext } from "@jupyterlab/apputils";

const MODULE = "__import__('importlib').import_module('jupyter_agent._notebook.sidebar')";

export function callKernel<T>(session: ISessionContext, name: "open_chat" | "variables") {
  return evaluate<T>(session, `${MODULE}.${name}().data`);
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
