// What the server sends, and what the modules hand to each other. Times are nanoseconds from the
// job's start, unless a name says otherwise.

type Interval = [number, number];
type Id = string | number | null;

interface ProcessIds { host: Id; pid: Id; rank: number | null }

interface Process extends ProcessIds {
  title: string;
  command: string | null;
  role: "rank" | "worker" | "stage" | "monitor";
  owner: number | null;
  start: number;
  end: number;
  strip: number;
  lanes: number;
  budget: number[];
  /** The same as its strip has it, without what the diagnosis infers. */
  placed: number[];
}

interface Track {
  kind: "thread" | "async" | "counter";
  title: string;
  first_lane: number;
  lanes: number;
  least?: number;
  most?: number;
}

interface Finding {
  rule: string;
  title: string;
  severity: "high" | "medium" | "note";
  stake_s: number | null;
  share_of_job: number | null;
  summary: string;
  advice: string;
  evidence: Record<string, unknown>;
  query: string | null;
  processes: ProcessIds[];
}

interface Diagnosis {
  headline: string;
  summary: string;
  time_budget: Record<string, any>;
  critical_path: (ProcessIds & { command: string | null; start_s: number; end_s: number })[];
  findings: Finding[];
  analysis: { events: number; ranks: number; hosts: number; runs: number; run: number; health: { message: string }[] };
}

interface Summary {
  /** The job's start on the traces' clock, in more digits than a number has. */
  origin: string;
  start: number;
  end: number;
  too_deep: number;
  bandwidth_step: number;
  transfers: number;
  steps: number;
  phases: number;
  overview: { start: number; step: number; placed: number[][]; inferred: number[][] };
  processes: Process[];
  diagnosis: Diagnosis;
}

interface Run extends Summary {
  number: number;
  name: string;
  /** By process, once they are fetched. */
  tracks: Map<number, Track[]>;
  /** By process: those that work for it. */
  workers: number[][];
  /** By process: how far its budget is from the median. */
  oddness: number[];
  /** The processes that the findings blame most. */
  blamed: Set<number>;
  /** The processes that have a match, while there is a query. */
  matched: Set<number> | null;
}

interface ServerState {
  load: number;
  has_ended: boolean;
  is_ready: boolean;
  names: string[];
  scan: number;
  share: number;
  error: string | null;
  messages: string[];
  comparison: {
    speedup_headline: string;
    baseline_warnings: string[];
    changes: { rule: string; title: string; status: string; trend: string | null }[];
  } | null;
}

interface Label { name: string; cat: string; class: string }
interface PlacedSpan extends Label { lane: number; start: number; end: number }
/** `nth` is its place among the spans of its lane that start with it. */
interface Span extends PlacedSpan, ProcessIds { process: number; track: string; tid: Id; nth: number; parents: PlacedSpan[] }
/** The lane of one that comes from the URL is -1 until the server has found it. */
interface ChosenSpan extends Pick<Span, "process" | "tid" | "name" | "cat" | "start" | "end" | "nth" | "lane"> { run: number }
interface Bar { start: number; end: number; busy: number; count: number; label: number }

/** One lane's part of a picture. */
interface Drawn { from: number; to: number; columns: number; data: DataView; labels: Record<number, Label> }

interface Row {
  kind: "heading" | "marks" | "bandwidth" | "path" | "strip" | "spans" | "counter";
  run: Run;
  top: number;
  height: number;
  title: string;
  indent: number;
  lanes: number[];
  /** Of a strip, and of the rows below it. */
  process?: number;
  /** How many processes a thin strip stands for. */
  among?: number;
  isOpen?: boolean;
  track?: Track;
}

interface View {
  from: number;
  to: number;
  scroll: number;
  /** Each is "RUN.PROCESS", by their numbers. */
  open: string[];
  fit: boolean;
  sort: string;
  query: string;
  mode: string;
  /** The rule of the finding that was clicked. */
  finding: string;
  span: ChosenSpan | null;
  /** Run, start and end. */
  range: number[] | null;
}
