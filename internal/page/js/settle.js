// Waits until the document has done what an action set off.

const LONGEST_ANIMATION = 1000;
const LONGEST_LOAD = 2000;
const BUSY_FRAMES = 4;
const HURRIED_FRAMES = 8;
const ACTS_ON_A_FRAME = "iframe,frame,[autofocus],[onscroll]";
let isFresh = true;
let changesReported = 0;
let layoutSettled = 0;

/** Resolves when start calls back, or at the limit. @param {number} limit @param {(done: () => void) => void} start @returns {Promise<void>} */
function within(limit, start) {
  return new Promise((resolve) => {
    const timer = setTimeout(resolve, limit);
    start(() => {
      clearTimeout(timer);
      resolve();
    });
  });
}

/** The limit is for frames that the browser does not draw because they are out of sight. */
function nextFrame() {
  return within(100, (done) => requestAnimationFrame(done));
}

/** Lets every task that is already queued run, such as a framework's sliced render. */
function queuedTasks() {
  return within(250, (done) => Reflect.get(window, "scheduler").postTask(done, { priority: "background" }));
}

/** @param {number} limit */
async function nextChange(limit) {
  let wake = () => {};
  await within(limit, (done) => changes.waiters.add(wake = done));
  changes.waiters.delete(wake);
}

/** Skips short transitions to their end, which is quicker than watching them. Returns true if there were any. */
function finishAnimations() {
  let finished = false;
  for (const animation of allRoots().flatMap((root) => root.getAnimations())) {
    const end = animation.effect?.getComputedTiming().endTime;
    if (animation.playState !== "running" || !animation.playbackRate || typeof end !== "number" || end > LONGEST_ANIMATION) continue;
    animation.finish();
    finished ||= !(animation instanceof CSSTransition) || !/color|shadow/.test(animation.transitionProperty);
  }
  return finished;
}

/** Whether drawing the page can set off nothing more. */
function ignoresFrames() {
  return window === top && askShim("ignores frames?") && !allRoots().some((root) => root.querySelector(ACTS_ON_A_FRAME));
}

/** Differs once anything has moved. The event of a scroll that was over by then moves nothing. */
function motion() {
  return `${changes.layout - changes.pageScrolls} ${scrollX} ${scrollY}`;
}

/** Runs the page's next animation frame now, if it waits for one. */
function hurryFrame() {
  document.documentElement?.getBoundingClientRect(); // applies styles, as drawing would
  return askShim("hurry");
}

/**
 * @param {number} limit
 * @param {boolean} brief spares the frame if nothing on the page has moved
 * @param {boolean} reacted the action is already known to have changed the page
 */
async function settle(limit, brief, reacted) {
  const end = performance.now() + limit;
  const left = () => end - performance.now();
  // A document that a script writes may never be closed.
  const isParsing = () => document.readyState === "loading" && !wasParsed && location.protocol !== "about:";
  if (isParsing()) await within(left(), (done) => document.addEventListener("DOMContentLoaded", done));
  if (isParsing()) return { parsing: true };
  watchDocument();
  const loadLeft = LONGEST_LOAD - performance.now() + (/** @type {PerformanceNavigationTiming} */ (performance.getEntriesByType("navigation")[0])?.domInteractive ?? 0);
  if (document.readyState === "interactive" && loadLeft > 0) await within(loadLeft, (done) => addEventListener("load", done));

  for (let frames = 0, hurried = 0; left() > 0; brief = false) {
    await queuedTasks();
    if (hurried < HURRIED_FRAMES && hurryFrame()) {
      hurried++;
      continue;
    }
    if (askShim("busy?")) {
      await within(left(), (done) => onShim("idle", done, true));
      continue;
    }
    if (brief && changes.layout === layoutSettled) break;
    const animated = finishAnimations();
    // Of a page that has not reacted, only a frame shows whether it scrolled.
    if (!animated && (reacted || isFresh || changes.any !== changesReported) && ignoresFrames()) break;
    const before = motion();
    await nextFrame();
    await queuedTasks();
    const moved = animated || motion() !== before;
    if (!askShim("busy?") && (!moved || ++frames >= BUSY_FRAMES)) break;
  }
  askShim("settled");
  const result = { changed: changes.any !== changesReported, downloads: changes.downloads, rewritten: armed?.rewritten, intercepted: disarm() };
  isFresh = false;
  changesReported = changes.any;
  layoutSettled = changes.layout;
  changes.downloads = 0;
  return result;
}
