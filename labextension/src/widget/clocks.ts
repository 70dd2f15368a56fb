/** Fills in elapsed times and countdowns. */

export function tick(clocks: HTMLCollectionOf<Element>, now: number): void {
  for (const clock of clocks as HTMLCollectionOf<HTMLElement>) {
    const { since, until } = clock.dataset;
    const seconds = Math.max(0, until ? Number(until) - now : now - Number(since));
    const text = duration(until ? Math.ceil(seconds) : Math.floor(seconds));
    if (clock.textContent === text) continue;
    clock.textContent = text;

    const meter = clock.closest<HTMLElement>("[data-limit]");
    if (!meter) continue;
    const percent = Math.min(100, (100 * seconds) / Number(meter.dataset.limit)).toFixed(1);
    meter.querySelector(".ja-bar")?.setAttribute("aria-valuenow", percent);
    meter.querySelector<HTMLElement>(".ja-fill")?.style.setProperty("width", `${percent}%`);
  }
}

function duration(seconds: number): string {
  const minutes = Math.floor(seconds / 60);
  if (minutes >= 60) return `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
  return minutes ? `${minutes} min ${seconds % 60} s` : `${seconds} s`;
}
