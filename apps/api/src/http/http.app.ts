import type { DynamicModule } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import type { NestExpressApplication } from '@nestjs/platform-express';
import { DocumentBuilder, SwaggerModule } from '@nestjs/swagger';
import { MAX_BODY_MB, type Settings } from '@tidegate/core';
import { NEST_OPTIONS, Tracing } from '@tidegate/runtime';
import { serveConsole } from './console.pages.js';
import { requestSpans } from './request.spans.js';

const PREFIX = 'api/v1';

export async function createHttpApp(
  root: DynamicModule,
  { proxies, traces }: Settings,
): Promise<NestExpressApplication> {
  const app = await NestFactory.create<NestExpressApplication>(root, {
    ...NEST_OPTIONS,
    bodyParser: false,
    forceCloseConnections: true,
  });
  app.disable('x-powered-by');
  app.set('trust proxy', proxies);
  serveConsole(app);
  // Every body is JSON, whatever it is labelled. Otherwise `curl -d '{"only": ...}'` would start the whole job.
  app.useBodyParser('json', { limit: `${MAX_BODY_MB}mb`, type: () => true });
  if (traces) app.use(requestSpans(app.get(Tracing)));
  app.setGlobalPrefix(PREFIX, { exclude: ['healthz', 'readyz', 'metrics'] });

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
