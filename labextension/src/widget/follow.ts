/** Keeps the newest output in view, unless the reader has scrolled up. */

const SCROLLER = ".ja-root > .ja-run > .ja-body, .ja-turns";
const NEAR_PX = 8;
const MARGIN_PX = 13;

export class Follower {
  private following = true;
  private top = 0;
  private question: Element | null = null;

  constructor(private readonly host: HTMLElement) {
    host.addEventListener("load", () => this.scrollCard(), true); // images grow after a patch
  }

  around(change: () => void): void {
    const scroller = this.host.querySelector(SCROLLER);
    if (scroller) {
      const { scrollHeight, scrollTop, clientHeight } = scroller;
      if (scrollHeight - scrollTop - clientHeight < NEAR_PX) this.following = true;
      else if (scrollTop < this.top - 1) this.following = false;
    }
    // An ended card opens to its full height, but not under someone who is reading it.
    this.host.classList.toggle("ja-held", !this.following);
    const page = scrollingAncestor(this.host);
    const overhang = () =>
      this.host.getBoundingClientRect().bottom - (page?.getBoundingClientRect().bottom ?? 0);
    const before = overhang();
    const endWasInView = page && scroller && before < NEAR_PX && -before < page.clientHeight;

    change();

    this.scrollCard();
    if (endWasInView && this.following) page.scrollTop += Math.max(0, overhang());
  }

  private scrollCard(): void {
    const scroller = this.host.querySelector(SCROLLER);
    if (!scroller || !this.following) return;
    // A question matters more than what comes after it, and must not move while it is answered.
    const question = scroller.querySelector(".ja-question");
    if (!question) scroller.scrollTop = scroller.scrollHeight;
    else if (question !== this.question) {
      const below =
        question.getBoundingClientRect().bottom - scroller.getBoundingClientRect().bottom;
      scroller.scrollTop += below + MARGIN_PX;
    }
    this.question = question;
    this.top = scroller.scrollTop;
  }
}

function scrollingAncestor(el: Element): Element | null {
  let parent = el.parentElement;
  while (parent) {
    const overflows = parent.scrollHeight > parent.clientHeight + NEAR_PX;
    if (overflows && /auto|scroll/.test(getComputedStyle(parent).overflowY)) break;
    parent = parent.parentElement;
  }
  return parent;
}
