import { CodeModeError } from "../../core/errors.js";
import { isLive } from "../../core/liveness.js";
import { until } from "../../core/queues.js";
import { readEnd } from "../disk.js";
import type { Job } from "../job.js";
import { jobLimits } from "../limits.js";
import { tailText } from "./log.js";
import { accepts, awaitReady, type Ready } from "./ready.js";
import { logPathOf, type ServiceRecord, saveService, servicesOf } from "./record.js";
import { type Launch, Service } from "./service.js";
import { terminateRecorded } from "./terminate-recorded.js";
import { takeUnread } from "./unread.js";

export interface ServiceStatus {
  id: string;
  running: boolean;
  exitCode: number | null;
  startedAt: string;
  logPath: string;
  logTail: string;
}

export const isRecordedRunning = ({ exitCode, root }: ServiceRecord): boolean => exitCode === null && isLive(root);

/** The services that this host runs, and through their records those of other hosts. */
export class Services {
  readonly #running = new Map<string, Service>();

  async start(job: Job, launch: Launch, ready: Ready, signal: AbortSignal): Promise<ServiceStatus> {
    if (ready.port !== undefined && (await accepts(ready.port))) {
      const hint = "Use another port, or stop what has it: scripts.service.list() shows this session's services.";
      throw new CodeModeError("EADDRINUSE", `port ${ready.port} is already in use, so nothing was started.`, hint);
    }
    if (this.#own(launch.sessionID).length >= jobLimits.runningServices)
      throw new CodeModeError(
        "LIMIT",
        `a session may have ${jobLimits.runningServices} services running.`,
        "Stop one first.",
      );
    signal.throwIfAborted();
    const service = new Service(job, launch, ready.log);
    const { record } = service;
    this.#running.set(record.id, service);
    void service.ended.then(() => this.#running.delete(record.id));
    try {
      saveService(job, record);
    } catch (error) {
      await service.stop(0);
      throw error;
    }
    await awaitReady(service, ready, signal);
    return this.#statusOf(job, record);
  }

  #own(sessionID?: string): Service[] {
    return [...this.#running.values()].filter(({ record }) => (sessionID ?? record.sessionID) === record.sessionID);
  }

  #statusOf(job: Job, record: ServiceRecord): ServiceStatus {
    const { id, exitCode, startedAt } = record;
    const own = this.#running.get(id);
    const logPath = logPathOf(job, id);
    const logTail = own?.log.tail ?? tailText(readEnd(logPath, jobLimits.logTailBytes)?.data ?? Buffer.alloc(0));
    return { id, running: own ? exitCode === null : isRecordedRunning(record), exitCode, startedAt, logPath, logTail };
  }

  #records(job: Job, sessionID?: string): ServiceRecord[] {
    return servicesOf(job).filter((record) => (sessionID ?? record.sessionID) === record.sessionID);
  }

  #find(job: Job | undefined, sessionID: string, id: string): [Job, ServiceRecord] {
    const own = this.#running.get(id);
    if (own?.record.sessionID === sessionID) return [own.job, own.record];
    const record = job && this.#records(job, sessionID).find((other) => other.id === id);
    if (job && record) return [job, record];
    throw new CodeModeError(
      "ENOENT",
      "this session has no service with that id.",
      "scripts.service.list() gives the ids.",
    );
  }

  list(job: Job | undefined, sessionID: string): ServiceStatus[] {
    return job ? this.#records(job, sessionID).map((record) => this.#statusOf(job, record)) : [];
  }

  /** Resolves once the service has ended, or `wait` milliseconds have passed. */
  async status(
    job: Job | undefined,
    sessionID: string,
    id: string,
    wait = 0,
    signal?: AbortSignal,
  ): Promise<ServiceStatus> {
    const now = (): ServiceStatus => this.#statusOf(...this.#find(job, sessionID, id));
    await until(() => !now().running, wait, signal);
    return now();
  }

  logs(job: Job | undefined, sessionID: string, id: string): Buffer {
    const found = this.#find(job, sessionID, id);
    return takeUnread(...found, this.#statusOf(...found).running);
  }

  async #stop(job: Job, record: ServiceRecord): Promise<void> {
    const own = this.#running.get(record.id);
    if (own) return own.stop();
    if (!isRecordedRunning(record)) return;
    await terminateRecorded(record);
    // Wait until its host has written the exit code, or that write could land in a job that is being removed.
    const isSaved = (): boolean => servicesOf(job).find(({ id }) => id === record.id)?.exitCode !== null;
    await until(isSaved, jobLimits.stopGraceMs);
  }

  async stop(job: Job | undefined, sessionID: string, id: string): Promise<ServiceStatus> {
    await this.#stop(...this.#find(job, sessionID, id));
    return this.status(job, sessionID, id);
  }

  /** Stops the job's services, whoever started them; with `sessionID`, only that session's. */
  async stopAll(job: Job, sessionID?: string): Promise<void> {
    await Promise.all(this.#records(job, sessionID).map((record) => this.#stop(job, record)));
  }

  /** The commands of the session's services that this host runs. */
  ownCommands(sessionID: string): string[] {
    return this.#own(sessionID).map(({ record }) => record.command);
  }

  /** Stops the services that this host started; with `sessionID`, only that session's. */
  async stopOwn(sessionID?: string): Promise<void> {
    await Promise.all(this.#own(sessionID).map((service) => service.stop()));
  }
}
