/** The workflow editor: a card like any other, with dragging and keys. It is bundled apart. */
import { cardWidget } from "../widget/view";
import { listenToDrags } from "./drag";
import { listenToKeys } from "./keys";
import { sender } from "./send";

export default () =>
  cardWidget((host, link) => {
    const send = sender(host, link);
    listenToDrags(host, send);
    listenToKeys(host, send);
  });
