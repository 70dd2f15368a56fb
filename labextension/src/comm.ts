import { type Kernel, KernelMessage as Message } from "@jupyterlab/services";
import type { JSONObject } from "@lumino/coreutils";

/** With no `IComm`, which a reload would lose, and for which JupyterLab would start a subshell. */
export function sendToComm(
  kernel: Kernel.IKernelConnection | null | undefined,
  comm: string,
  data: object,
): void {
  if (!kernel || kernel.isDisposed || kernel.status === "dead") return;
  const message = Message.createMessage<Message.ICommMsgMsg<"shell">>({
    msgType: "comm_msg",
    channel: "shell",
    username: kernel.username,
    session: kernel.clientId,
    content: { comm_id: comm, data: data as JSONObject },
  });
  // The kernel takes it out of turn and reports no status, so the future would never finish.
  const future = kernel.sendShellMessage(message, false);
  future.done.catch(() => undefined);
  future.dispose();
}
