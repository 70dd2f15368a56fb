import type { ISessionContext } from "@jupyterlab/apputils";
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

/** The ids of a target's comms. Null if it is not connected, and a new connection asks again. */
export async function commsOf(session: ISessionContext, target: string): Promise<string[] | null> {
  const kernel = session.session?.kernel;
  if (kernel?.connectionStatus !== "connected") return null;
  // It is rejected if the kernel restarts meanwhile.
  const reply = await kernel.requestCommInfo({ target_name: target }).catch(() => null);
  if (reply?.content.status !== "ok" || kernel !== session.session?.kernel) return null;
  return Object.keys(reply.content.comms);
}

export function onKernelLost(session: ISessionContext, act: () => void): void {
  session.statusChanged.connect((_, status) => {
    if (["restarting", "autorestarting", "dead"].includes(status)) act();
  });
}
