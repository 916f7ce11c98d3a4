import type { DynamicModule } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import type { NestExpressApplication } from '@nestjs/platform-express';
import { DocumentBuilder, SwaggerModule } from '@nestjs/swagger';
import { messageOf, type Settings, TidegateError } from '@tidegate/core';
import { serveConsole } from './console.pages.js';

const PREFIX = 'api/v1';
const MAX_BODY = '20mb';

export async function createHttpApp(root: DynamicModule): Promise<NestExpressApplication> {
  const app = await NestFactory.create<NestExpressApplication>(root, {
    logger: false,
    abortOnError: false,
    bodyParser: false,
    forceCloseConnections: true,
  });
  app.disable('x-powered-by');
  serveConsole(app);
  // Every body is JSON, whatever it is labelled. Otherwise `curl -d '{"only": ...}'` would start the whole job.
  app.useBodyParser('json', { limit: MAX_BODY, type: () => true });
  app.setGlobalPrefix(PREFIX, { exclude: ['healthz', 'readyz'] });

  const description = new DocumentBuilder()
    .setTitle('Tidegate')
    .setDescription('Jobs, runs and tables. Errors are RFC 9457 problem details, with a stable `code`.')
    .setVersion('1')
    .setOpenAPIVersion('3.1.0')
    .addBearerAuth({ type: 'http', scheme: 'bearer', bearerFormat: 'token' })
    .addSecurityRequirements('bearer')
    .build();
  const document = () => SwaggerModule.createDocument(app, description, { operationIdFactory: (_, method) => method });
  SwaggerModule.setup(`${PREFIX}/docs`, app, document, {
    jsonDocumentUrl: `${PREFIX}/openapi.json`,
    raw: ['json'],
    customSiteTitle: 'Tidegate API',
    swaggerOptions: { validatorUrl: null },
  });
  return app;
}

/** Returns the URL at which this machine reaches the server. */
export async function listen(app: NestExpressApplication, { host, port }: Settings): Promise<string> {
  await app.listen(port, host).catch((cause: unknown) => {
    const message = `Can't listen on ${host}:${port}: ${messageOf(cause)}. Choose another port with --port or TIDEGATE_PORT.`;
    throw new TidegateError('cannot_listen', message, { cause });
  });
  return app.getUrl();
}
