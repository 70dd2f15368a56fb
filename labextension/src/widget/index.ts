/** The widget. The kernel draws the card; this mirrors it, and sends back what people do. */
import type { AnyModel } from "@anywidget/types";

import { Link } from "./link";
import { mount } from "./view";

export default () => {
  let link: Link;
  return {
    initialize({ model }: { model: AnyModel }) {
      link = new Link(model);
      return () => link.dispose();
    },
    render: ({ model, el }: { model: AnyModel; el: HTMLElement }) => mount(el, link, model),
  };
};
