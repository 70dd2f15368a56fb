/** The list that `@` opens above an input box. The focus stays in the box. */
import { add, write } from "../overview/dom";
import { type Mention, typedMention } from "./mentions";

export interface MentionSource {
  offers(typed: string): Mention[];
  /** The list has opened. It is drawn again when this has ended. */
  refresh(): Promise<void>;
  picked(mention: Mention): void;
}

let lists = 0;

export class Completer {
  private readonly list: HTMLElement;
  private shown: Mention[] = [];
  private index = 0;
  private typed?: string;
  /** Escape closes it until the next mention. */
  private dismissed = false;
  private hasMoved = false;

  constructor(
    private readonly box: HTMLTextAreaElement,
    private readonly source: MentionSource,
  ) {
    this.list = add(box.parentElement!, "ul", "mentions");
    this.list.id = `ja-mentions-${++lists}`;
    this.list.role = "listbox";
    this.list.ariaLabel = "Variables and cells";
    this.list.hidden = true;
    this.list.addEventListener("mousedown", (event) => event.preventDefault());
    box.ariaAutoComplete = "list";
    box.setAttribute("aria-controls", this.list.id);
    for (const event of ["input", "click", "keyup", "blur"]) {
      box.addEventListener(event, () => this.follow());
    }
  }

  /** Returns whether the key was the list's. */
  press({ key, shiftKey }: KeyboardEvent): boolean {
    const { length } = this.shown;
    if (!length || shiftKey) return false;
    if (key === "Enter" || key === "Tab") this.pick(this.shown[this.index]!);
    else if (key === "Escape") {
      this.dismissed = true;
      this.fill();
    } else if (key === "ArrowDown" || key === "ArrowUp") {
      this.hasMoved = true;
      this.point((this.index + (key === "ArrowDown" ? 1 : length - 1)) % length);
    } else return false;
    return true;
  }

  private follow(): void {
    const { box, typed: before } = this;
    const hasCursor = document.activeElement === box && box.selectionStart === box.selectionEnd;
    this.typed = hasCursor ? typedMention(box.value.slice(0, box.selectionStart)) : undefined;
    if (this.typed === before) return;
    this.hasMoved = false;
    if (before === undefined) {
      this.dismissed = false;
      void this.source.refresh().then(() => this.fill());
    }
    this.fill();
  }

  private fill(): void {
    const chosen = this.hasMoved ? this.shown[this.index]?.name : undefined;
    this.shown = this.typed === undefined || this.dismissed ? [] : this.source.offers(this.typed);
    this.list.replaceChildren();
    this.list.hidden = !this.shown.length;
    this.shown.forEach((mention, index) => {
      const option = add(this.list, "li", "mention");
      option.id = `${this.list.id}-${index}`;
      option.role = "option";
      write(add(option, "span", "mention-name"), mention.name);
      write(add(option, "span", "mention-detail"), mention.detail);
      option.addEventListener("click", () => this.pick(mention));
    });
    const kept = this.shown.findIndex(({ name }) => name === chosen);
    this.point(Math.max(0, kept));
  }

  private point(index: number): void {
    this.index = index;
    const options = [...this.list.children];
    options.forEach((option, place) => (option.ariaSelected = String(place === index)));
    options[index]?.scrollIntoView({ block: "nearest" });
    this.box.setAttribute("aria-activedescendant", options[index]?.id ?? "");
  }

  private pick(mention: Mention): void {
    const end = this.box.selectionStart;
    this.source.picked(mention);
    this.box.setRangeText(`${mention.name} `, end - this.typed!.length, end, "end");
    this.box.dispatchEvent(new Event("input"));
  }
}
