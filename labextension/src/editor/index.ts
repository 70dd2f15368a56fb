/** The workflow editor: a card like any other, with dragging and keys. It is bundled apart. */
import type { AnyModel } from "@anywidget/types";

import { Link } from "../widget/link";
import { mount } from "../widget/view";
import { listenToDrags } from "./drag";
import { listenToKeys } from "./keys";
import { sender } from "./send";

export default () => {
  let link: Link;
  return {
    initialize({ model }: { model: AnyModel }) {
      link = new Link(model);
      return () => link.dispose();
    },
    render({ model, el }: { model: AnyModel; el: HTMLElement }) {
      const unmount = mount(el, link, model);
      const host = el.lastElementChild as HTMLElement;
      const send = sender(host, link);
      listenToDrags(host, send);
      listenToKeys(host, send);
      return unmount;
    },
  };
};
