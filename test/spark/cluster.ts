import { execFileSync, spawn, type ChildProcess } from 'node:child_process';
import { mkdtempSync, readdirSync, readFileSync, readlinkSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { createInterface } from 'node:readline';
import { freePort } from '../support/free.port.js';
import { printed } from '../support/private.servers.js';

export const PASSWORD = 'a password for Spark';

const CHECKER = `public class Checker implements org.apache.hive.service.auth.PasswdAuthenticationProvider {
  public void Authenticate(String user, String password) throws javax.security.sasl.AuthenticationException {
    if (!password.equals("${PASSWORD}")) throw new javax.security.sasl.AuthenticationException("Wrong password");
  }
}`;

/** A standalone cluster on loopback: a master, two workers, and a Thrift server that wants TLS and a password. */
export class SparkCluster {
  readonly folder = mkdtempSync(path.join(tmpdir(), 'tidegate-spark-'));
  readonly workers: ChildProcess[] = [];
  server!: ChildProcess;
  port = 0;
  ca = '';
  /** Each folder that the Thrift server was told to write to. */
  readonly written: string[] = [];

  private master = '';
  private readonly started: ChildProcess[] = [];
  private readonly home: string;
  private readonly env: Record<string, string>;

  /** `prefix` is a conda environment with `pyspark` and `openjdk`. */
  constructor(private readonly prefix: string) {
    const find = 'import os, pyspark; print(os.path.dirname(pyspark.__file__))';
    this.home = execFileSync(`${prefix}/bin/python`, ['-c', find], { encoding: 'utf8' }).trim();
    this.env = {
      PATH: `${prefix}/bin:/usr/bin:/bin`,
      HOME: this.folder,
      JAVA_HOME: `${prefix}/lib/jvm`,
      SPARK_HOME: this.home,
      SPARK_SCALA_VERSION: '2.13',
      SPARK_LOCAL_IP: '127.0.0.1',
      SPARK_LOCAL_HOSTNAME: '127.0.0.1',
      SPARK_LOCAL_DIRS: this.folder,
      LC_ALL: 'C.UTF-8',
      // Five JVMs on two cores would spend their first minutes in the optimizing compiler.
      JAVA_TOOL_OPTIONS:
        '-XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=256m -XX:+UseSerialGC -Djava.net.preferIPv4Stack=true',
    };
  }

  async start(): Promise<this> {
    const java = (tool: string, ...args: string[]) =>
      execFileSync(`${this.prefix}/bin/${tool}`, args, { cwd: this.folder, encoding: 'utf8', stdio: 'pipe' });
    const store = ['-keystore', 'keys.jks', '-storepass', 'changeit', '-alias', 'spark'];
    java('keytool', '-genkeypair', '-keyalg', 'RSA', '-dname', 'CN=spark', '-ext', 'san=ip:127.0.0.1', ...store);
    this.ca = java('keytool', '-exportcert', '-rfc', ...store);
    writeFileSync(path.join(this.folder, 'Checker.java'), CHECKER);
    java('javac', '-proc:none', '-cp', `${this.home}/jars/*`, '-d', 'classes', 'Checker.java');

    const [port, ui] = [await freePort(), await freePort()];
    [this.port, this.master] = [await freePort(), `spark://127.0.0.1:${port}`];
    const args = ['--host', '127.0.0.1', '--port', `${port}`, '--webui-port', `${ui}`];
    await printed(this.launch('spark-class', 'org.apache.spark.deploy.master.Master', ...args), /elected leader/);
    await Promise.all([this.addWorker(), this.addWorker(), this.startServer()]);
    return this;
  }

  async addWorker(): Promise<void> {
    const args = ['--host', '127.0.0.1', '--webui-port', `${await freePort()}`, '--cores', '1', '--memory', '1g'];
    const folder = ['--work-dir', mkdtempSync(path.join(this.folder, 'worker-'))];
    const worker = this.launch('spark-class', 'org.apache.spark.deploy.worker.Worker', ...args, ...folder, this.master);
    this.workers.push(worker);
    await printed(worker, /Successfully registered/);
  }

  async startServer(): Promise<void> {
    const hive = {
      'thrift.bind.host': '127.0.0.1',
      'thrift.port': this.port,
      'use.SSL': true,
      'keystore.path': 'keys.jks',
      'keystore.password': 'changeit',
      authentication: 'CUSTOM',
      'custom.authentication.class': 'Checker',
      'enable.doAs': false,
    };
    const spark = {
      'ui.enabled': false,
      'driver.host': '127.0.0.1',
      'sql.shuffle.partitions': 2,
      // A cluster's own defaults must not change a result.
      'sql.ansi.enabled': false,
      'sql.session.timeZone': 'Asia/Kolkata',
      'hadoop.javax.jdo.option.ConnectionURL': 'jdbc:derby:memory:tables;create=true',
      'hadoop.hive.exec.scratchdir': path.join(this.folder, 'hive'),
    };
    this.server = this.launch(
      'spark-submit',
      ...['--master', this.master, '--driver-class-path', 'classes', '--driver-memory', '2g'],
      ...Object.entries(spark).flatMap(([name, value]) => ['--conf', `spark.${name}=${value}`]),
      ...['--class', 'org.apache.spark.sql.hive.thriftserver.HiveThriftServer2', 'spark-internal'],
      ...Object.entries(hive).flatMap(([name, value]) => ['--hiveconf', `hive.server2.${name}=${value}`]),
    );
    createInterface(this.server.stderr!).on('line', (line) => {
      const folder = /Submitting query 'INSERT OVERWRITE DIRECTORY 'file:([^']*)'/.exec(line)?.[1];
      // The statement has its special characters as \u escapes, which JSON reads too.
      if (folder) this.written.push(JSON.parse(`"${folder}"`));
    });
    await printed(this.server, /HiveThriftServer2 started/);
  }

  /** Ends one of its processes, with the executors that it has started. */
  kill({ pid }: ChildProcess): void {
    if (this.members(pid).length > 0) process.kill(-pid!, 'SIGKILL');
  }

  /** The addresses that its processes listen on, as Linux prints them. */
  listening(): string[] {
    const files = this.started
      .flatMap(({ pid }) => this.members(pid))
      .flatMap((pid) =>
        readdirSync(`/proc/${pid}/fd`).map((fd) => orNothing(() => readlinkSync(`/proc/${pid}/fd/${fd}`))),
      );
    return ['tcp', 'tcp6']
      .flatMap((table) => orNothing(() => readFileSync(`/proc/net/${table}`, 'utf8')).split('\n'))
      .map((line) => line.trim().split(/\s+/))
      .filter((cells) => cells[3] === '0A' && files.includes(`socket:[${cells[9]}]`))
      .map((cells) => cells[1]!.split(':')[0]!);
  }

  stop(): void {
    for (const child of this.started) this.kill(child);
    rmSync(this.folder, { recursive: true, force: true, maxRetries: 5 });
  }

  /** The processes of one group. */
  private members(group: number | undefined): string[] {
    const groupOf = (pid: string) =>
      orNothing(() => readFileSync(`/proc/${pid}/stat`, 'utf8'))
        .split(') ')[1]
        ?.split(' ')[2];
    return readdirSync('/proc').filter((name) => /^\d+$/.test(name) && groupOf(name) === String(group));
  }

  private launch(program: string, ...args: string[]): ChildProcess {
    const env = { ...this.env, SPARK_MASTER_OPTS: '-Dspark.master.rest.enabled=false' };
    const child = spawn('bash', [`${this.home}/bin/${program}`, ...args], { cwd: this.folder, env, detached: true });
    this.started.push(child);
    return child;
  }
}

/** For what can vanish from /proc at any moment. */
function orNothing(read: () => string): string {
  try {
    return read();
  } catch {
    return '';
  }
}
